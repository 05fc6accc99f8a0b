"""Turning a user's file into text."""

import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from debate.errors import UsageError
from debate.util.text import printable

GZIP = ".gz"
SAMPLE_BYTES = 2**18
# Each encoding with the disorder that its text may have. They are asked about in turn, because
# one call for all three takes some valid UTF-8 with symbols, such as a shrug, for Windows-1252.
# Western text scores under 0.55 there, and one Cyrillic, Greek or Japanese word scores over it.
_ENCODINGS = {"utf_8": 100, "utf_16": 100, "cp1252": 0.55}
_ACCENTED_WORD = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f\u2010-\u20ff\xa0][^\s,;]{0,12}")


def read_text(path: Path) -> str:
    """The text of a small file in UTF-8, UTF-16 or Windows-1252."""
    with _opened(path, None, None, "Save it as UTF-8.") as file:
        return file.read()


def open_text(
    path: Path, encoding: str | None = None, newline: str | None = None
) -> AbstractContextManager[TextIO]:
    """An input file of any size, gzipped or not, past its byte order mark."""
    remedy = "Save it as UTF-8, or name its encoding, as in --set input.encoding=cp1250."
    return _opened(path, encoding, newline, remedy)


@contextmanager
def _opened(path: Path, encoding: str | None, newline: str | None, remedy: str) -> Iterator[TextIO]:
    try:
        encoding = _chosen(path, encoding, remedy)
        with io.TextIOWrapper(_binary(path), encoding, newline=newline) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} can't be unpacked ({error}). Download it again.") from error
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    except UnicodeError:
        raise UsageError(f"{path} is not valid {encoding} throughout. {remedy}") from None


def _binary(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.open(path) if path.suffix.lower() == GZIP else path.open("rb")


def _chosen(path: Path, named: str | None, remedy: str) -> str:
    sample = _sample(path)
    found = _encoding_of(sample)
    # One name serves all of a command's files, and it must not garble those that are in Unicode.
    if named and (found not in ("utf_8", "utf_16") or sample.isascii()):
        return named
    if found is None:
        raise UsageError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {remedy}")
    # Nothing in the bytes tells it from other Latin code pages, but a reader of the language can.
    if found == "cp1252" and (word := _ACCENTED_WORD.search(sample.decode(found))):
        _warn_once(
            f"{path} is read as Windows-1252, which gives '{word[0]}'. Is that wrong? {remedy}"
        )
    return found


@lru_cache
def _warn_once(message: str) -> None:
    logging.getLogger("debate").warning(printable(message))


def _sample(path: Path) -> bytes:
    """The first block that isn't plain ASCII, since only such a block can tell encodings apart."""
    with _binary(path) as file:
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
