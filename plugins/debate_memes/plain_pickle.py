"""Reading a pickle of strings without running anything that it names."""

import pickle
from pathlib import Path
from typing import NoReturn

from debate import UsageError

MAX_BYTES = 100_000_000


class _WithoutGlobals(pickle.Unpickler):
    def find_class(self, module: str, name: str, /) -> NoReturn:
        raise pickle.UnpicklingError("it names a class or function, which could run code")


def read_strings(path: Path) -> dict[str, str]:
    """A pickled mapping from names or numbers to texts."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES:,} bytes")
        with path.open("rb") as file:
            found = _WithoutGlobals(file).load()
        if not isinstance(found, dict) or not all(
            isinstance(key, str | int) and isinstance(text, str) for key, text in found.items()
        ):
            raise ValueError("it is not a mapping from ids to texts")
    # A damaged pickle can raise nearly anything.
    except Exception as error:
        raise UsageError(
            f"{path} is not read: {error}. Download it again, or move it away to do without it."
        ) from error
    return {str(key): text for key, text in found.items()}
