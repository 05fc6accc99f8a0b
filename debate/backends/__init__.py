"""The interface to a model, and the gateway around it."""
