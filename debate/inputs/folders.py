"""Images and folders of them, as rows."""

import os
from collections.abc import Iterator
from pathlib import Path

from debate.errors import UsageError
from debate.records.images import IMAGE_SUFFIXES
from debate.records.items import Row
from debate.store.database import RUN_FILE
from debate.util.text import valid_unicode

UNREADABLE_SUFFIXES = (".heic", ".heif", ".jxl", ".svg", ".psd")
"""Pictures that get a failed row, so that they aren't left out unnoticed."""


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES + UNREADABLE_SUFFIXES


def image_row(id: str, path: Path) -> Row:
    image, problem = valid_unicode(str(path)), None
    if image != str(path):
        id = os.fsencode(id).decode(errors="backslashreplace")
        problem = f"The name of {image} is not UTF-8. Rename it."
    elif path.suffix.lower() in UNREADABLE_SUFFIXES:
        problem = f"{image} is in a format that can't be read. Save it as JPEG or PNG."
    return Row(id=id, image=image, problem=problem)


def walk_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files under a folder, in order, less hidden ones and those of runs."""
    real = folder.resolve()
    try:
        # A link may lead back to a folder that is being read.
        if real in above or (folder / RUN_FILE).is_file():
            return
        with os.scandir(folder) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries)
    except OSError as error:
        raise UsageError(f"{folder} can't be read: {error.strerror}.") from error
    for name, is_folder in names:
        if not name.startswith(".") and name != "__MACOSX":
            yield from walk_files(folder / name, (*above, real)) if is_folder else [folder / name]
