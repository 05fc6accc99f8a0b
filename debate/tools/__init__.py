"""Running the tools that a model calls, and the built-in ones."""
