"""What backends that reach a model over HTTP have in common."""
