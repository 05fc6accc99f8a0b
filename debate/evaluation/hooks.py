"""What evaluation registers."""
