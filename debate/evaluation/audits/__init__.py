"""`debate audit`: testing a judge for biases."""
