"""Rows that come from Python."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from debate.errors import UsageError
from debate.items import Row
from debate.reading.folders import image_row, is_picture
from debate.reading.image_paths import is_url

FRAME_SLICE = 1024


def python_records(source: Any, image_root: Path | None) -> Iterator[Mapping[str, Any] | Row]:
    """Records and ready rows from an iterable, a pandas frame, or a single row."""
    if isinstance(source, Mapping | Row):
        source = [source]
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        source = _frame_records(source)
    try:
        entries = iter(source)
    except TypeError:
        raise UsageError(
            f"The input is of type {type(source).__name__}. Give a path, or an iterable of dicts."
        ) from None
    folder = (image_root or Path()).resolve()
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, Row):
            yield entry
        elif isinstance(entry, Mapping):
            yield {str(header): value for header, value in entry.items()}
        elif isinstance(entry, str | Path) and is_picture(Path(entry)) and not is_url(str(entry)):
            yield image_row(Path(entry).as_posix(), folder / entry)
        else:
            raise UsageError(
                f"Row {number} is of type {type(entry).__name__}, and is not the path of an image. "
                "Write it as a dict, such as {'text': ...} or {'image': ...}."
            )


def _frame_records(frame: Any) -> Iterable[Mapping[str, Any]]:
    if not frame.columns.is_unique:
        raise UsageError("Two of the frame's columns have one name. Rename or remove one.")
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    for start in range(0, len(frame), FRAME_SLICE):
        part = frame.iloc[start : start + FRAME_SLICE]
        yield from part.astype(object).where(part.notna(), None).to_dict("records")
