"""Excel workbooks."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from debate.errors import UsageError, needs_extra, suggest
from debate.reading.headers import known_headers
from debate.reading.options import InputOptions
from debate.reading.reader import Reader
from debate.reading.tables import HEADER_SEARCH_ROWS, find_header, table_records


class ExcelReader(Reader):
    """A sheet of an Excel workbook."""

    suffixes = (".xlsx", ".xlsm")
    spreadsheet = True

    def records(self, path: Path, options: InputOptions) -> Iterator[dict[str, Any]]:
        with needs_extra("excel"):
            from openpyxl import load_workbook

        known = known_headers(options)
        try:
            with (
                path.open("rb") as file,
                closing(load_workbook(file, read_only=True, data_only=True)) as book,
            ):
                sheet = _choose_sheet(book.worksheets, options.sheet, known, path)
                rows = enumerate(_rows(sheet), 1)
                if head := list(islice(rows, HEADER_SEARCH_ROWS)):
                    start, _ = find_header((cells for _, cells in head), known)
                    header = head[start][1]
                    # A sheet doesn't store the empty cells at the end of a row.
                    body = (
                        (number, cells + [""] * (len(header) - len(cells)))
                        for number, cells in chain(head[start + 1 :], rows)
                    )
                    yield from table_records(header, body, f"{path}, row")
        except (BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
            raise UsageError(
                f"{path} can't be read as an Excel workbook ({error}). "
                "Save it again as .xlsx, without a password."
            ) from error


def _choose_sheet(sheets: list[Any], name: str | None, known: set[str], path: Path) -> Any:
    if name is not None:
        by_name = {sheet.title: sheet for sheet in sheets}
        if name not in by_name:
            raise UsageError(f"{path} has no sheet '{name}'. {suggest(name, by_name)}")
        return by_name[name]
    tables = [s for s in sheets if find_header(islice(_rows(s), HEADER_SEARCH_ROWS), known)[1]]
    if len(tables) > 1:
        names = ", ".join(sheet.title for sheet in tables)
        raise UsageError(f"{path} has rows on several sheets. Set input.sheet to one of: {names}.")
    return (tables or sheets)[0]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    # Some programs state a wrong size, which would hide rows.
    sheet.reset_dimensions()
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _shown(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    if isinstance(cell.value, str):
        return unescape(cell.value)
    # An id that looks like 007 is often the number 7 in the format 000.
    if type(cell.value) is int and len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else cell.value
