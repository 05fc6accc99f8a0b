"""Reading what a run or a file predicted, and marking it against gold."""
