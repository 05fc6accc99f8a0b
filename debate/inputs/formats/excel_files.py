"""Excel workbooks."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import datetime, time
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from debate.errors import UsageError, needs_extra, suggest
from debate.inputs.columns import known_headers
from debate.inputs.formats.base import Reader
from debate.inputs.formats.header_row import (
    HEADER_SEARCH_ROWS,
    find_header,
    missing_header,
    table_records,
)
from debate.inputs.formats.sheet_pictures import SheetPictures
from debate.inputs.options import InputOptions, each_header
from debate.util.text import printable

_IMAGE_FORMULA = re.compile(r'=(?:_xlfn\.)?IMAGE\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)


class ExcelReader(Reader):
    """A sheet of an Excel workbook."""

    suffixes = (".xlsx", ".xlsm")
    spreadsheet = True

    def records(self, path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
        with needs_extra("excel"):
            from openpyxl import load_workbook

        @cache
        def book(*, computed: bool) -> Any:
            file = stack.enter_context(path.open("rb"))
            opened = load_workbook(file, read_only=True, data_only=computed)
            return stack.enter_context(closing(opened))

        known = known_headers(options)
        try:
            with ExitStack() as stack:
                sheet = _choose_sheet(book(computed=False).worksheets, options.sheet, known, path)
                cells = _rows(sheet, lambda: book(computed=True)[sheet.title])
                archive = stack.enter_context(ZipFile(path))
                # Only openpyxl knows which file of the archive is this sheet.
                pictures = SheetPictures(archive, sheet._worksheet_path) if options.images else None
                yield from _records(cells, pictures, options, path)
        except (BadZipFile, LookupError, OSError, SyntaxError, ValueError) as error:
            raise UsageError(
                f"{path} can't be read as an Excel workbook ({error}). "
                "Save it again as .xlsx, without a password."
            ) from error


def _records(
    cells: Iterator[list[Any]], pictures: SheetPictures | None, options: InputOptions, path: Path
) -> Iterator[dict[str, Any]]:
    head, known = list(islice(cells, HEADER_SEARCH_ROWS)), known_headers(options)
    if not head:
        return
    start = 0
    if not (header := missing_header(head, options, known)):
        start = find_header(head, known)[0] + 1
        header = head[start - 1]
    # A sheet doesn't store the empty cells at the end of a row.
    padded = (row + [""] * (len(header) - len(row)) for row in chain(head[start:], cells))
    rows: Iterable[tuple[int, list[Any]]] = enumerate(padded, start + 1)
    if pictures and pictures.last_row > start:
        column, *_ = each_header(options.columns.get("images") or "images")
        header, rows = pictures.added_to(header, rows, start + 1, column)
    if pictures and (lost := pictures.unplaced()):
        warning = f"{lost:,} pictures in {path} can't be tied to a row, and no model sees them."
        logging.getLogger("debate").warning(printable(warning))
    yield from table_records(header, rows, f"{path}, row")


def _choose_sheet(sheets: list[Any], name: str | None, known: set[str], path: Path) -> Any:
    if name is not None:
        by_name = {sheet.title.casefold(): sheet for sheet in sheets}
        if name.casefold() not in by_name:
            titles = [sheet.title for sheet in sheets]
            raise UsageError(f"{path} has no sheet '{name}'. {suggest(name, titles)}")
        return by_name[name.casefold()]
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    heads = ([[c.value for c in row] for row in _cells(s, HEADER_SEARCH_ROWS)] for s in shown)
    filled = {s: head for s, head in zip(shown, heads, strict=True) if any(map(any, head))}
    tables = [sheet for sheet, head in filled.items() if find_header(head, known)[1]]
    if len(tables) > 1:
        names = ", ".join(sheet.title for sheet in tables)
        raise UsageError(
            f"{path} has rows on several sheets. Set input.sheet to one of: {names}. "
            "Predictions and debates need a workbook of their own."
        )
    return [*tables, *filled, *shown][0]


def _cells(sheet: Any, rows: int | None = None) -> Iterator[Any]:
    # Some programs state a wrong size, which would hide rows.
    sheet.reset_dimensions()
    return islice(sheet.iter_rows(), rows)


def _rows(sheet: Any, computed: Callable[[], Any]) -> Iterator[list[Any]]:
    """The values that a person sees. Formulas' results take a second pass, from the first one."""
    from openpyxl.utils.escape import unescape

    results = None
    for index, cells in enumerate(_cells(sheet)):
        if results is None and any(cell.data_type == "f" for cell in cells):
            results = islice(_cells(computed()), index, None)
        shown = map(_result, cells, next(results)) if results else cells
        values = [unescape(c.value) if isinstance(c.value, str) else _typed(c) for c in shown]
        yield list(map(_linked_picture, cells, values)) if results else values


def _linked_picture(cell: Any, value: Any) -> Any:
    """The link in a formula such as `=IMAGE("https://...")`, whose saved result is an error."""
    formula = _IMAGE_FORMULA.match(cell.value) if isinstance(cell.value, str) else None
    return formula[1] if formula else value


def _result(written: Any, computed: Any) -> Any:
    """Libraries save a text that starts with = as a formula that has no result."""
    never_computed = computed.value is None and computed.data_type == "n"
    return written if never_computed and isinstance(written.value, str) else computed


def _typed(cell: Any) -> Any:
    value = cell.value
    # An id that looks like 007 is often the number 7 in the format 000.
    if type(value) is int and len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format:
        return value.date()
    return "" if value is None else value
