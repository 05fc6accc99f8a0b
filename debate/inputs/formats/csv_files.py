"""CSV and its relatives."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from debate.errors import UsageError
from debate.inputs.columns import known_headers
from debate.inputs.formats.base import Reader
from debate.inputs.formats.header_row import (
    HEADER_SEARCH_ROWS,
    find_header,
    missing_header,
    table_records,
)
from debate.inputs.options import MAX_ROW_CHARACTERS, ROW_TOO_LONG, InputOptions
from debate.util.decoding import open_text

# A tab is first, so that a file of one column keeps its commas.
SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*\s*', re.IGNORECASE)

NumberedRows = Iterator[tuple[int, list[str]]]


class CSVReader(Reader):
    """A table whose cells are separated by commas, tabs, semicolons or bars."""

    suffixes = (".csv", ".tsv", ".tab", ".txt")
    spreadsheet = True

    def records(self, path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
        # The module has one limit for the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
        with open_text(path, options.encoding, newline="") as file:
            lines = _lines(file, path)
            head = list(islice(lines, HEADER_SEARCH_ROWS))
            if not head:
                return
            if head[0].lstrip().startswith(('{"', "[{")):
                raise UsageError(f"{path} holds JSON. Name it .jsonl, or set input.format: json.")
            if head[0].startswith("```"):
                raise UsageError(f"{path} is inside a Markdown fence. Remove the ``` lines.")
            separators = SEPARATORS
            if declared := _SEPARATOR_LINE.fullmatch(head[0]):
                separators, head[0] = declared[1], "\n"
            known = known_headers(options)
            separator, first_rows = _widest_reading(head, separators)
            if header := missing_header(first_rows, options, known):
                start = -1
                padded = all(cell[:1] in " " for row in first_rows for cell in row[1:])
            else:
                separator, start = _separator_and_header(head, separators, known)
                header, padded = _cells(head[start], separator), f"{separator} " in head[start]
            body = enumerate(chain(head[start + 1 :], lines), start + 2)
            if separator == "\t":
                rows = _loosely_quoted_rows(body, len(header))
            else:
                rows = _quoted_rows(body, separator, padded, path)
            yield from table_records(header, rows, f"{path}, line")


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise UsageError(f"{path}, line {number} {ROW_TOO_LONG}. Shorten it.")
        # Joined files keep their byte order marks, and old Windows tools end a file with Ctrl-Z.
        yield line.removeprefix("\ufeff").removesuffix("\x1a") or "\n"


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))


def _widest_reading(head: list[str], separators: str) -> tuple[str, list[list[str]]]:
    """The separator that gives the first rows the most cells each, and those rows."""
    readings: dict[str, list[list[str]]] = {separators[0]: []}
    for separator in separators:
        with suppress(csv.Error):
            rows = [row for row in csv.reader(head, delimiter=separator) if "".join(row).strip()]
            # The last row may go on past these lines.
            readings[separator] = (
                rows[:-1] if len(head) == HEADER_SEARCH_ROWS and rows[1:] else rows
            )
    return max(readings.items(), key=lambda reading: min(map(len, reading[1]), default=0))


def _separator_and_header(head: list[str], separators: str, known: set[str]) -> tuple[str, int]:
    """The separator that shows the most known names, or else the most cells."""
    found = []
    for separator in separators:
        rows = [_cells(line, separator) for line in head]
        index, names = find_header(rows, known)
        found.append(((names, -index, len(rows[index])), separator, index))
    return max(found, key=lambda candidate: candidate[0])[1:]


def _quoted_rows(
    body: Iterator[tuple[int, str]], separator: str, padded: bool, path: Path
) -> NumberedRows:
    start = size = 0
    taken: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal start, size
        for number, line in body:
            start, size = start or number, size + len(line)
            if size > MAX_ROW_CHARACTERS:
                raise UsageError(f"{path}, line {start} {ROW_TOO_LONG}. Close its quotes.")
            taken.append(line)
            yield line

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True):
            if len(taken) > 1 and _are_rows(taken, cells, separator, padded):
                raise UsageError(
                    f"{path}, line {start} opens a double quote that line "
                    f"{start + len(taken) - 1} closes, and each of these lines looks like a row. "
                    'Put each cell that has a quote in quotes, and write its own quote as "". '
                    "If they are really one cell, save the table as .xlsx or .jsonl."
                )
            yield start, cells
            taken.clear()
            start = size = 0
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {start} has a double quote out of place ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None


def _are_rows(lines: list[str], cells: list[str], separator: str, padded: bool) -> bool:
    """Whether lines that parse as one row are several, which a stray quote has joined.

    Each must have all the columns, with digits where the joined row has them. A separator before
    a space or inside a number is prose, and is not counted.
    """
    gap = re.escape(separator) + ("" if padded else "(?! )")
    between_cells = re.compile(rf"(?<!\d){gap}|{gap}(?!\d\d\d\b)")
    digits = {n: _has_digit(cell) for n, cell in enumerate(cells) if cell and "\n" not in cell}
    rows = [between_cells.split(line.strip()) for line in lines if line.strip()]
    return len(rows) > 1 < len(cells) and all(
        len(row) == len(cells)
        and all(not row[n] or _has_digit(row[n]) == digits[n] for n in digits)
        for row in rows
    )


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _loosely_quoted_rows(body: Iterator[tuple[int, str]], width: int) -> NumberedRows:
    """Some programs quote tab-separated cells as in CSV, and others write the text as it is.

    A quote is part of the text unless the row is validly quoted and swallows no other row.
    """
    ahead: deque[tuple[int, str]] = deque()
    tabs = max(width - 1, 1)

    def pull() -> tuple[int, str] | None:
        return ahead.popleft() if ahead else next(body, None)

    def continued(line: str, taken: list[tuple[int, str]]) -> Iterator[str]:
        yield line
        size, is_whole = len(line), line.count("\t") >= tabs
        while size <= MAX_ROW_CHARACTERS and (following := pull()):
            taken.append(following)
            size += len(following[1])
            if is_whole and following[1].count("\t") >= tabs:
                return
            yield following[1]

    for number, line in iter(pull, None):
        cells = line.rstrip("\r\n").split("\t")
        if '"' in line:
            taken: list[tuple[int, str]] = []
            with suppress(csv.Error):
                quoted = next(csv.reader(continued(line, taken), delimiter="\t", strict=True))
                if len(quoted) == width or len(cells) != width:
                    cells = quoted
                    taken.clear()
            ahead.extendleft(reversed(taken))
        yield number, cells
