"""Writing a run's rows as JSON Lines or CSV."""

import csv
import json
import re
import shutil
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Literal, TextIO

from debate.errors import StorageError, UsageError
from debate.store.run import Run
from debate.store.training_exports import TRAINING_FORMATS, training_rows

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
"""A CSV cell that starts with one of these gets a leading `'`, which reading an export removes."""
_EXPORT_START = re.compile(
    rb'(\xef\xbb\xbf)?id,task,image,text,gold,|\{"id": ".*", "task": ".*", "(image|speaker)"'
)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def export(
    run: Run | str | Path,
    file: TextIO | str | Path,
    format: Literal["jsonl", "csv", "sft", "preferences"] | None = None,
) -> None:
    """Write every row, in input order. The format is JSONL, unless the file is named `.csv`.

    The formats `sft` and `preferences` write the speakers' turns instead, as chats for fine-tuning.
    """
    run = Run(run)
    check_format(format, TRAINING_FORMATS)
    if isinstance(file, str | Path):
        check_destination(Path(file), format, _EXPORT_START)
    write_rows(training_rows(run, format) if format in TRAINING_FORMATS else run, file, format)


def check_format(format: str | None, others: Iterable[str] = ()) -> None:
    known = ("jsonl", "csv", *others)
    if format not in (None, *known):
        raise UsageError(f"There is no export format '{format}'. Choose from: {', '.join(known)}.")


def write_rows(
    rows: Iterable[dict[str, Any]], file: TextIO | str | Path, format: str | None
) -> None:
    if isinstance(file, str | Path):
        format = format or ("csv" if Path(file).suffix.lower() == ".csv" else "jsonl")
        # Excel reads UTF-8 only after a byte order mark.
        encoding = "utf-8-sig" if format == "csv" else "utf-8"
        try:
            with _replacing(Path(file), encoding) as opened:
                write_rows(rows, opened, format)
        except OSError as error:
            raise StorageError(f"{file} can't be written: {error.strerror}.") from error
    elif format == "csv":
        _write_csv(rows, file)
    else:
        # ASCII is safe in any terminal and any locale.
        file.writelines(json.dumps(row) + "\n" for row in rows)


@contextmanager
def _replacing(file: Path, encoding: str) -> Iterator[TextIO]:
    """Write beside the file, and take its place only when whole. A pipe is written directly."""
    if file.exists() and not file.is_file():
        with file.open("w", encoding=encoding, newline="") as opened:
            yield opened
        return
    file = file.resolve()
    with TemporaryDirectory(dir=file.parent, prefix=".export-") as scratch:
        with (draft := Path(scratch, file.name)).open("w", encoding=encoding, newline="") as opened:
            yield opened
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)


def _write_csv(rows: Iterable[dict[str, Any]], file: TextIO) -> None:
    """Write rows as CSV. The last may add a column, so lines wait on disk for the header."""
    columns: dict[str, Any] = {}
    # The width of each stretch of lines, and their lengths. A cell may hold a line break.
    stretches: dict[int, array[int]] = defaultdict(lambda: array("L"))
    with TemporaryFile("w+", encoding="utf-8", errors="surrogatepass", newline="") as waiting:
        writer = csv.writer(waiting)
        for row in rows:
            columns |= row
            length = writer.writerow([_csv_cell(row.get(column)) for column in columns])
            stretches[len(columns)].append(length)
        csv.writer(file).writerow(map(_csv_cell, columns))
        waiting.seek(0)
        for width, lengths in stretches.items():
            end = "," * (len(columns) - width) + "\r\n"
            for length in lengths:
                file.write(waiting.read(length).removesuffix("\r\n") + end)


def check_destination(file: Path, format: str | None, export_start: re.Pattern[bytes]) -> None:
    """Refuse to replace a file that doesn't start as an earlier export of this kind would."""
    if format is None and file.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise UsageError(f"Export can't write {file.suffix}. Name the file .csv or .jsonl.")
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                start = opened.read(4096)
            if start and not export_start.match(start):
                raise UsageError(
                    f"{file} exists and is not an export, so it is not replaced. "
                    "Move it away, or choose another name."
                )


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        return _as_json(value)
    return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
