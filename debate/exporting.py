"""Writing a run's rows as JSON Lines or CSV."""

import csv
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TextIO

from debate.errors import StorageError, UsageError
from debate.runs import Run

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
"""A CSV cell that starts with one of these gets a leading `'`, which reading an export removes."""
_EXPORT_START = re.compile(
    rb'(\xef\xbb\xbf)?id,task,image,text,gold,|\{"id": ".*", "task": ".*", "image"'
)


def export(
    run: Run | str | Path,
    file: TextIO | str | Path,
    format: Literal["jsonl", "csv"] | None = None,
) -> None:
    """Write every row, in input order. The format is JSONL, unless the file is named `.csv`."""
    run = Run(run)
    check_format(format)
    if isinstance(file, str | Path):
        _check_destination(Path(file), format)
    write_rows(run, file, format)


def check_format(format: str | None) -> None:
    if format not in (None, "jsonl", "csv"):
        raise UsageError(f"There is no export format '{format}'. Choose from: jsonl, csv.")


def write_rows(
    rows: Run | list[dict[str, Any]], file: TextIO | str | Path, format: str | None
) -> None:
    if isinstance(file, str | Path):
        format = format or ("csv" if Path(file).suffix.lower() == ".csv" else "jsonl")
        # Excel reads UTF-8 only after a byte order mark.
        encoding = "utf-8-sig" if format == "csv" else "utf-8"
        try:
            with Path(file).open("w", encoding=encoding, newline="") as opened:
                write_rows(rows, opened, format)
        except OSError as error:
            raise StorageError(f"{file} can't be written: {error.strerror}.") from error
    elif format == "csv":
        columns = list({column: None for row in rows for column in row})
        writer = csv.writer(file)
        writer.writerow(map(csv_cell, columns))
        writer.writerows([csv_cell(row.get(column)) for column in columns] for row in rows)
    else:
        # ASCII is safe in any terminal and any locale.
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _check_destination(file: Path, format: str | None) -> None:
    if format is None and file.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise UsageError(f"Export can't write {file.suffix}. Name the file .csv or .jsonl.")
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(4096)
            if start and not _EXPORT_START.match(start):
                raise UsageError(
                    f"{file} exists and is not an export, so it is not replaced. "
                    "Move it away, or choose another name."
                )


def csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
