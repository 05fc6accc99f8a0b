"""`debate train`: from labelled rows to a checkpoint, for any component that can learn."""
