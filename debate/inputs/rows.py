"""Turning a user's input into rows."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from debate.errors import UsageError
from debate.inputs.checks import Records, with_checked_headers, with_links_counted
from debate.inputs.choices import resolve_labels, shuffled
from debate.inputs.columns import make_plan
from debate.inputs.exports import is_export
from debate.inputs.folders import image_row, is_picture, picture_rows, walk_files
from debate.inputs.formats.base import reader_for, readers
from debate.inputs.formats.python_objects import python_records
from debate.inputs.image_paths import ImageFinder, is_url
from debate.inputs.layout import layouts
from debate.inputs.nesting import flattened
from debate.inputs.options import InputOptions as InputOptions
from debate.inputs.row_builder import RowBuilder
from debate.records.items import Row
from debate.store.database import RUN_FILE

Source = str | Path | Mapping[str, Any] | Iterable[Mapping[str, Any] | Row | str | Path]

MAX_NAMED_FILES = 8


def read_rows(
    source: Source,
    options: InputOptions | None = None,
    *,
    to_debate: bool = False,
    run_folder: Path | None = None,
    as_is: bool = False,
    to_join: bool = False,
) -> Iterator[Row]:
    """The rows of an image, a folder, a file or a Python object, read as they are asked for.

    A row that can't be debated has a `problem`. What can't be read as a row raises `UsageError`.
    `to_debate` also refuses an input with no text or image column.
    `run_folder` is where images that have no file are kept.
    `as_is` takes any columns and looks for none of a data set's other files, as scoring needs.
    `to_join` does the same, and speaks up if the rows have no ids. Without `input.images`, it
    still gives the names of their pictures.
    """
    options = options or InputOptions()
    needed = {"text", "image"} if to_debate else {"text", "image", "label", "probabilities"}
    as_is = as_is or to_join
    needed = {"id"} if to_join else set() if as_is else needed
    names_only = to_join and not options.images
    if not isinstance(source, str | Path):
        records = python_records(source, options.image_root)
        images = ImageFinder(Path(), options.image_root, run_folder, names_only=names_only)
        return _rows(records, options, images, "The input", False, needed)
    path = existing_path(source)
    if path.is_dir() or (is_picture(path) and options.format is None):
        if not options.images:
            raise UsageError(f"{path} has only images to offer, and input.images is false.")
        if path.is_dir():
            return _folder_rows(path)
        return iter([image_row(path.name, path.parent.resolve() / path.name)])
    reader = reader_for(path, options.format)
    own = reader.records(path, options)
    records = own if as_is else _joined(own, path, options)
    images = ImageFinder(path.parent, options.image_root, run_folder, names_only=names_only)
    return _rows(records, options, images, str(path), reader.spreadsheet, needed)


def _joined(records: Iterator[Mapping[str, Any]], path: Path, options: InputOptions) -> Records:
    for first in islice(records, 1):
        layout = None if is_export(first) else make_plan(first, options, layouts()).layout
        whole = chain([first], records)
        yield from layout.joined(whole, path, options) if layout else whole


def existing_path(source: str | Path) -> Path:
    if is_url(str(source)):
        raise UsageError("The input is a URL. Download it first: only rows' pictures are fetched.")
    # Unlike Path's, these take any text: users do pass a meme's words by mistake.
    name = os.path.expanduser(source)  # noqa: PTH111
    if not os.path.exists(name):  # noqa: PTH110
        raise UsageError(f"There is no file or folder at '{name[:300]}'. Check the path.")
    path = Path(name)
    if not (path.is_dir() or path.is_file()):
        raise UsageError(f"{path} is a pipe or a device, which can't be resumed. Save it first.")
    return path


def _rows(
    records: Records,
    options: InputOptions,
    images: ImageFinder,
    name: str,
    spreadsheet: bool,
    needed: set[str],
) -> Iterator[Row]:
    builder = RowBuilder(options, images, spreadsheet=spreadsheet, to_join="id" in needed)
    records = flattened(records, builder, options.headers())
    records = with_checked_headers(records, builder, options, name, needed)
    rows: Iterator[Row] = (
        record if isinstance(record, Row) else builder.build(record, number)
        for number, record in enumerate(records, 1)
    )
    rows = resolve_labels(rows, options.label_numbers)
    if options.shuffle_options:
        rows = (shuffled(row, options.seed) for row in rows)
    yield from with_links_counted(rows) if "image" in needed else rows


def _folder_rows(folder: Path) -> Iterator[Row]:
    if (folder / RUN_FILE).is_file():
        raise UsageError(f"{folder} is a run. Use `debate judge` on it, or run its export.")
    root = folder.resolve()
    suffixes = {suffix for reader in readers().values() for suffix in reader.suffixes}
    tables: list[Path] = []
    has_images = False
    for path in walk_files(root):
        if is_picture(path):
            has_images = True
            if path.parent == root:
                tables.clear()
                break
        elif path.suffix.lower() in suffixes and len(path.parts) - len(root.parts) <= 2:
            tables.append(folder / path.relative_to(root))
    # Running a data set's bare images would ignore its texts, labels and splits.
    annotations = filter(_lists_images, tables) if has_images else tables
    if named := ", ".join(map(str, islice(annotations, MAX_NAMED_FILES))):
        raise UsageError(
            f"{folder} looks like a data set, with no images of its own. "
            f"Give one of its files: {named}."
        )
    if not has_images:
        raise UsageError(f"{folder} holds no images. Give a folder of images, or a file of rows.")
    yield from picture_rows(root)


def _lists_images(path: Path) -> bool:
    try:
        return any(
            row.image and row.verdict is None for row in islice(read_rows(path, as_is=True), 5)
        )
    except UsageError:
        return False
