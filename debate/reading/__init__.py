"""Turning files and Python objects into rows."""
