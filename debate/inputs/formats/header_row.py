"""Finding a table's header, and pairing its cells with it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from debate.errors import UsageError
from debate.inputs.columns import header_key
from debate.inputs.exports import as_exported
from debate.inputs.layout import layouts
from debate.inputs.options import FIELDS, InputOptions

HEADER_SEARCH_ROWS = 50


def find_header(rows: Iterable[Sequence[Any]], known: set[str]) -> tuple[int, int]:
    """The header's index among a table's first rows, and how many known names it has.

    So that no item is lost, a row is passed over as a title only if it is narrower than the
    header, or if it has no known name and the header has nothing else.
    """
    best: tuple[int, int] | None = None
    widest = 0
    for index, row in enumerate(rows):
        cells = [str(cell) for cell in row if not _is_blank(cell)]
        if len(cells) > widest or (best and not best[1]):
            names = len(known.intersection(map(header_key, cells)))
            may_be_header = len(cells) > widest or names == len(cells) > 1
            if may_be_header and (best is None or names > best[1]):
                best = index, names
            widest = max(widest, len(cells))
    return best or (0, 0)


def missing_header(
    rows: Sequence[Sequence[Any]], options: InputOptions, known: set[str]
) -> list[str] | None:
    """Names for the columns of a table that starts with these rows, if it has no header."""
    rows = [row for row in rows if not all(map(_is_blank, row))]
    width = max(
        (n for row in rows for n, cell in enumerate(row, 1) if not _is_blank(cell)), default=0
    )
    if options.header is False:
        return [str(number + 1) for number in range(max(map(len, rows), default=0))]
    if options.header or not rows or find_header(rows[:1], known)[1] > 1:
        return None
    names = (layout.header_for([row[:width] for row in rows]) for layout in layouts())
    return next((list(each) for each in names if each), None)


def table_records(
    header: Sequence[Any], rows: Iterable[tuple[int, Sequence[Any]]], place: str
) -> Iterator[dict[str, Any]]:
    """The numbered rows that aren't blank, by header. `place` precedes a number in errors."""
    names = as_exported(_column_names(header))
    width = len(names)
    joined = 0  # The cells of the latest short rows, if they were parts of one row.
    for number, cells in rows:
        if all(map(_is_blank, cells)) or (width > 1 and cells == header):
            continue
        if len(cells) > width and not all(map(_is_blank, cells[width:])):
            raise UsageError(
                f"{place} {number} has more cells than the header's {width}. "
                "Put text that holds the separator in double quotes, or name the extra column."
            )
        joined = (joined or 1) + len(cells) - 1 if len(cells) < width else 0
        if joined == width:
            raise UsageError(
                f"{place} {number} and the one before have fewer cells than the header's {width}. "
                "Put text that holds a line break in double quotes, or add the missing separators."
            )
        if joined:
            cells = [*cells, *[""] * (width - len(cells))]
        yield dict(zip(names, cells, strict=False))


def _column_names(header: Sequence[Any]) -> list[str]:
    cells = ["" if cell is None else str(cell).strip() for cell in header]
    while cells and not cells[-1]:
        cells.pop()
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell or f"column {position}"
        if name in names and header_key(name) in FIELDS:
            raise UsageError(f"Two columns are named '{name}'. Rename or remove one.")
        names[name if name not in names else f"{name} (column {position})"] = None
    return list(names)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
