"""Clearing a run's folder of the pictures that none of its items has any more."""

import re
import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from debate.media.files import DERIVED, LINKS, local_path
from debate.records.items import Row
from debate.store.content import JUDGED_MEDIA, media_digest
from debate.store.database import UPLOADS, Database
from debate.store.locations import Locator

# No row names what the last three hold, which is made again when it is needed.
_FOLDERS = (
    f"{UPLOADS}/??",
    UPLOADS,
    LINKS,
    DERIVED,
    "inpainted",
    "from-replicas",
    f"{DERIVED}/from-replicas",
)
# A user may keep files in folders of the same names. The run's own are named by a hash.
_HASHED = re.compile(r"\.?[0-9a-f]{32,64}(\.\w+)?")


def remove_unused_files(database: Database, folder: Path, arriving: Iterable[Row] = ()) -> None:
    """Delete the uploads, downloads and derived pictures that no stored or arriving row has."""
    files = (file for name in _FOLDERS for file in folder.glob(f"{name}/*"))
    found = [file for file in files if _HASHED.fullmatch(file.name)]
    locator, used = Locator(folder, database.meta("home")), set[str | None]()
    pictured = f"SELECT row, {JUDGED_MEDIA} FROM items WHERE json_extract(row, '$.image') NOT NULL"
    stored = ((locator.row(row), judged) for row, judged in database.stream(pictured))
    for row, judged in chain(stored, ((row, None) for row in arriving)) if found else ():
        paths = [local_path(folder, name) for name in row.images]
        used |= {judged or media_digest(paths), *(Path(path).name for path in paths)}
    for file in found:
        if file.name not in used:
            shutil.rmtree(file) if file.is_dir() else file.unlink()
