"""Turning a user's file into text."""

from pathlib import Path

from charset_normalizer import from_bytes

from debate.errors import UsageError


def read_text(path: Path) -> str:
    """The text of a small file in UTF-8, UTF-16 or Windows-1252."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if best is None:
        raise UsageError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(best)
