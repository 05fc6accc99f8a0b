"""The arithmetic of scores and their intervals."""
