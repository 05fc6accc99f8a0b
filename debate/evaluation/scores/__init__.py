"""`debate eval`: scoring one run."""
