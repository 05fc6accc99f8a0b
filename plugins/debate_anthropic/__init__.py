"""Claude, on Anthropic's own SDK."""
