"""How much one row may hold."""

MAX_ROW_CHARACTERS = 10_000_000
MAX_TEXT_CHARACTERS = 200_000
MAX_DEPTH = 32
LOOKAHEAD_ROWS = 1000
"""How many rows are held back to learn what a file's columns mean."""

ROW_TOO_LONG = f"is over the limit of {MAX_ROW_CHARACTERS:,} characters a row"
TOO_DEEP = f"is nested over the limit of {MAX_DEPTH} levels"
