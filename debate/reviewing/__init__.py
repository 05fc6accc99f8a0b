"""What a review page asks of a run: a queue, a summary and a blind study."""
