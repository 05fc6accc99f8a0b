"""What reading registers."""
