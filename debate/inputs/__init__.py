"""From files and Python objects to rows."""
