"""The plain data that passes between layers: items, calls, turns and verdicts."""
