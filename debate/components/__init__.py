"""Plugins: their base class, hooks and registry, and the batcher for local work."""
