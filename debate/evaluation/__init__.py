"""Scoring, comparing and auditing runs."""
