"""JSON Lines and JSON arrays, a row at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, cast

from debate.errors import UsageError
from debate.inputs.formats.base import Reader
from debate.inputs.options import MAX_ROW_CHARACTERS, ROW_TOO_LONG, TOO_DEEP, InputOptions
from debate.util.decoding import open_text

CHUNK = 2**18
# Files that were joined end to end keep their byte order marks.
_TOKEN = re.compile(r"[^\s\ufeff\x1a]")
_DECODER = json.JSONDecoder()


class JSONReader(Reader):
    """JSON Lines, or a JSON array of objects."""

    suffixes = (".jsonl", ".ndjson", ".json")

    def records(self, path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
        with open_text(path, options.encoding) as file:
            window = _Window(file, path)
            in_array = window.skip("[")
            while window.peek() not in ("", "]"):
                yield window.take_object()
                window.skip(",")
            if in_array and not window.skip("]"):
                raise window.error("ends before the array's closing ]. The file is cut short")
            if window.peek():
                raise window.error("has text after the last row. Remove it")


class _Window:
    """The part of a file that the next row is in. `json.load` would hold all of it."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._position, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """The next character that isn't space, or nothing at the end of the file."""
        while not (token := _TOKEN.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._extend():
                return ""
        self._position = token.start()
        return token[0]

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def take_object(self) -> dict[str, Any]:
        if self._text[self._position] != "{":
            raise self.error('is not a JSON object. Write each row like {"text": "..."}')
        failure = None
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # A row that only runs past the window fails elsewhere once there is more of it.
                previous, failure = failure, error.pos - self._position
                broken = failure == previous and not error.msg.startswith("Unterminated")
                if not broken and len(self._text) - self._position > MAX_ROW_CHARACTERS:
                    raise self.error(f"{ROW_TOO_LONG}. Give each row a line of its own") from None
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                where = f"line {self._lines_before + error.lineno}"
                if broken or not self._extend():
                    raise self.error(
                        f"starts a row that is not valid JSON ({cause}, on {where}). "
                        "Fix or remove it"
                    ) from None
            except RecursionError:
                raise self.error(f"{TOO_DEEP}. Flatten it") from None
            except ValueError:
                raise self.error("has a number with too many digits. Put it in quotes") from None
            else:
                if end - self._position > MAX_ROW_CHARACTERS:
                    raise self.error(f"{ROW_TOO_LONG}. Shorten it")
                self._position = end
                return cast(dict[str, Any], value)

    def error(self, what: str) -> UsageError:
        line = self._lines_before + self._text.count("\n", 0, self._position) + 1
        return UsageError(f"{self._path}, line {line} {what}.")

    def _extend(self) -> bool:
        self._lines_before += self._text.count("\n", 0, self._position)
        kept = self._text[self._position :]
        # Doubling keeps the time for a long row linear.
        more = self._file.read(max(CHUNK, len(kept)))
        self._text, self._position = kept + more, 0
        return bool(more)
