"""Where a run keeps the pictures that it downloads or makes, and how they are written."""

import hashlib
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from debate.errors import StorageError
from debate.records.images import Image

if TYPE_CHECKING:
    import PIL.Image

DERIVED = "media"
LINKS = "links"
MAX_SIDE = 2048
"""Frames, tiles and sheets are kept at up to this many pixels a side."""

_LINK = re.compile(r"https?://", re.IGNORECASE)


def is_link(name: str) -> bool:
    return _LINK.match(name) is not None


def local_path(run_folder: Path, name: str) -> str:
    """Return the file for one of a row's `images`: a path as it is, or a link's download."""
    if not is_link(name):
        return name
    return str(run_folder.absolute() / LINKS / hashlib.sha256(name.encode()).hexdigest()[:32])


def derived_folder(run_folder: Path, media_digest: str) -> Path:
    """Return the one folder for all that is made from a post's pictures. Erasing deletes it."""
    return run_folder.absolute() / DERIVED / media_digest


def save_derived(run_folder: Path, post_digest: str, data: bytes, suffix: str) -> Image:
    """Save a picture that was made from an `Image` with this `post_digest`.

    An enricher that makes pictures saves them this way, so that `debate erase` finds them.
    """
    file = save_by_hash(derived_folder(run_folder, post_digest), data, suffix)
    return Image(path=str(file), sha256=file.name.removesuffix(suffix), origin=post_digest)


def save_by_hash(folder: Path, data: bytes, suffix: str = "") -> Path:
    """Save bytes under their SHA-256, unless they are there already."""
    file = folder / f"{hashlib.sha256(data).hexdigest()}{suffix}"
    # After a power cut, a file can have its name and not its bytes.
    if not (file.is_file() and file.stat().st_size == len(data)):
        write_whole(file, data)
    return file


def write_whole(file: Path, data: bytes) -> None:
    """Write a file so that a killed process leaves all of it or none."""
    draft = file.with_name(f".{uuid4().hex}.part")
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"An image can't be saved in {file.parent}: {error.strerror}. "
            "Free some space, then run the command again."
        ) from error


def as_jpeg(picture: "PIL.Image.Image") -> bytes:
    """Encode a picture, which is shrunk in place if it is over `MAX_SIDE`."""
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    # Full colour resolution keeps small coloured lettering sharp.
    picture.save(buffer := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return buffer.getvalue()
