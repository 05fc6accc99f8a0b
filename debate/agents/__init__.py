"""Debaters, judges and protocols, and the case that each is handed."""
