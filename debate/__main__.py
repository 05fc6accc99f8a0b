"""`python -m debate`."""

from debate.cli import main

if __name__ == "__main__":
    main(prog_name="debate")
