"""Images and folders of them, as rows."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from debate.errors import UsageError
from debate.records.images import IMAGE_SUFFIXES, is_media_file
from debate.records.items import Row
from debate.store.database import RUN_FILE
from debate.util.text import printable, valid_unicode

UNREADABLE_SUFFIXES = (".jxl", ".svg", ".psd")
"""Pictures that get a failed row, so that they aren't left out unnoticed."""
MAX_NAMED_SKIPPED = 10
_SYSTEM_FILES = ("._", ".DS_Store", "__MACOSX", ".git")


def is_picture(path: Path) -> bool:
    """Whether the file is a picture or a clip, by its suffix or else by its first bytes."""
    if path.suffix.lower() in IMAGE_SUFFIXES + UNREADABLE_SUFFIXES:
        return True
    # Opening a pipe would wait forever. Unlike Path's, this test takes a name of any length.
    return os.path.isfile(path) and is_media_file(path)  # noqa: PTH113


def picture_rows(folder: Path) -> Iterator[Row]:
    """A row for each picture or clip under a folder, and then a warning that names the rest."""
    skipped: list[Path] = []
    for path in walk_files(folder, skipped):
        if is_picture(path):
            yield image_row(path.relative_to(folder).as_posix(), path)
        else:
            skipped.append(path)
    if skipped:
        logging.getLogger("debate").warning(printable(_skipped_remark(folder, skipped)))


def _skipped_remark(folder: Path, skipped: list[Path]) -> str:
    """It names one file of each kind first, so that a rare kind isn't lost among sidecars."""
    kinds = {path.suffix.lower(): path for path in reversed(skipped)}
    named = list(dict.fromkeys([*reversed(kinds.values()), *skipped]))[:MAX_NAMED_SKIPPED]
    names = ", ".join(valid_unicode(path.relative_to(folder).as_posix()) for path in named)
    more = f" and {len(skipped) - len(named):,} more" if len(skipped) > len(named) else ""
    return (
        f"Skipped {len(skipped):,} in {folder}, as hidden or as no picture or clip: {names}{more}."
    )


def image_row(id: str, path: Path) -> Row:
    image, problem = valid_unicode(str(path)), None
    if image != str(path):
        id = os.fsencode(id).decode(errors="backslashreplace")
        problem = f"The name of {image} is not UTF-8. Rename it."
    elif path.suffix.lower() in UNREADABLE_SUFFIXES:
        problem = f"{image} is in a format that can't be read. Save it as JPEG or PNG."
    return Row(id=id, image=image, problem=problem)


def walk_files(
    folder: Path, hidden: list[Path] | None = None, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """The files under a folder, in order, less those of runs. Hidden ones go in `hidden`."""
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
        if name.startswith(_SYSTEM_FILES):
            continue
        if name.startswith("."):
            if hidden is not None:
                hidden.append(folder / name)
        elif is_folder:
            yield from walk_files(folder / name, hidden, (*above, real))
        else:
            yield folder / name
