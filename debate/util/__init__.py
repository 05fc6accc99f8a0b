"""Small helpers that know nothing about debates."""
