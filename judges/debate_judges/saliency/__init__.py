"""Which words and image regions drove a trained judge's verdict, or a writer's reason."""
