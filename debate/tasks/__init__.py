"""What is asked about an item, and the prompts that ask it."""
