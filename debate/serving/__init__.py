"""Judging items as they arrive, into a run that stays open."""
