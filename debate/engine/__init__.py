"""A config at work: the session, the pipeline for one item, and the runner for many."""
