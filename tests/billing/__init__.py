"""OpenAI and Anthropic on loopback, keeping to their published rules and billing by them."""
