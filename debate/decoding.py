"""Turning a user's file into text."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from debate.errors import UsageError

SAMPLE_BYTES = 2**18
# Each encoding with the disorder that its text may have. They are asked about in turn, because
# one call for all three takes some valid UTF-8 with symbols, such as a shrug, for Windows-1252.
# Western text scores under 0.55 there, and one Cyrillic, Greek or Japanese word scores over it.
_ENCODINGS = {"utf_8": 100, "utf_16": 100, "cp1252": 0.55}


def read_text(path: Path) -> str:
    """The text of a small file in UTF-8, UTF-16 or Windows-1252."""
    with _opened(path, None, None, "Save it as UTF-8.") as file:
        return file.read()


def open_text(
    path: Path, encoding: str | None = None, newline: str | None = None
) -> AbstractContextManager[TextIO]:
    """An input file of any size, past its byte order mark."""
    remedy = "Save it as UTF-8, or name its encoding, as in --set input.encoding=cp1251."
    return _opened(path, encoding, newline, remedy)


@contextmanager
def _opened(path: Path, encoding: str | None, newline: str | None, remedy: str) -> Iterator[TextIO]:
    try:
        encoding = encoding or _encoding_of(_sample(path))
        if encoding is None:
            raise UsageError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {remedy}")
        with path.open(encoding=encoding, newline=newline) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    except UnicodeError:
        raise UsageError(f"{path} is not valid {encoding} throughout. {remedy}") from None


def _sample(path: Path) -> bytes:
    """The first block that isn't plain ASCII, since only such a block can tell encodings apart."""
    with path.open("rb") as file:
        while (block := file.read(SAMPLE_BYTES)) and block.isascii() and b"\0" not in block:
            pass
        # It must not end inside a character.
        sample = bytearray(block)
        while not sample[-2:].isascii() and len(sample) < 4 * SAMPLE_BYTES:
            if not (more := file.read(2)):
                break
            sample += more
        return bytes(sample)


def _encoding_of(sample: bytes) -> str | None:
    for encoding, threshold in _ENCODINGS.items():
        match = from_bytes(sample, cp_isolation=[encoding], threshold=threshold).best()
        if match is not None:
            is_damaged = encoding == "cp1252" and _is_mostly_utf_8(sample)
            # UTF-16 without its mark passes for other encodings, with every second byte a NUL.
            is_wide = 4 * str(match).count("\0") > len(str(match))
            return None if is_damaged or is_wide else encoding
    return None


def _is_mostly_utf_8(sample: bytes) -> bool:
    """One stray byte must not garble every other character."""
    text = sample.decode("utf-8", "replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
