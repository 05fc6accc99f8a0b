"""What the models see of an item: its pictures, with frames for clips and tiles for long ones."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from debate.errors import ItemError
from debate.media.files import as_jpeg, derived_folder, save_by_hash, write_whole
from debate.media.tiles import check_tile_count, is_long, tiles
from debate.records.images import (
    HEAD_BYTES,
    MAX_IMAGE_PIXELS,
    Image,
    as_seen,
    clip_format,
    item_needs_extra,
    opened_media,
    opened_picture,
)
from debate.records.items import Item

if TYPE_CHECKING:
    import PIL.Image

    from debate.media.frames import Frame

MAX_VIEWS = 200
"""The pictures, frames and tiles of one post together."""
INDEX_FILE = "views.json"

# Each worker may hold a dozen large frames, so there are few.
_workers = ThreadPoolExecutor(min(4, (os.cpu_count() or 1) // 2 or 1), "debate-media")

Pictures = Iterator[tuple[str, "PIL.Image.Image"]]
"""The pictures that a file holds, each with its place in the file, such as "at 0:12.0"."""


class Views(NamedTuple):
    item: Item
    notes: Sequence[str] = ()
    unseen: Sequence[str] = ()
    """Notes on what no model can be shown, so that the item may not be cleared."""


class _Part(BaseModel):
    sha256: str
    part: str
    fine_print: bool


class _Index(BaseModel):
    """What was made of a post's pictures. It is written after their files."""

    parts: list[list[_Part]] = []
    """For each picture. One that is shown as it is has none."""
    notes: list[str] = []
    unseen: list[str] = []


async def views_of(item: Item, run_folder: Path) -> Views:
    """Replace an item's clips, animations and long images by their frames and tiles.

    They are made once, and kept in the run. An item with one ordinary picture is returned as it is.
    """
    check_count(len(item.images))
    origin = item.media_digest
    if origin is None or (not item.more_images and _is_ordinary(item.images[0])):
        return Views(item)
    folder = derived_folder(run_folder, origin)
    loop = asyncio.get_running_loop()
    index = _read_index(folder) or await loop.run_in_executor(_workers, _cut, item.images, folder)
    views: list[Image] = []
    for image, parts in zip(item.images, index.parts, strict=True):
        views += _images(parts, folder) or [image.model_copy(update={"origin": origin})]
    return Views(item.with_images(views), index.notes, index.unseen)


def stored_views(run_folder: Path, media_digest: str | None) -> list[list[Image]]:
    """Return the frames or tiles that a run made of each of a post's files.

    An ordinary picture has none. The whole list is empty if nothing was made.
    """
    folder = derived_folder(run_folder, media_digest or "")
    return [_images(parts, folder) for parts in (_read_index(folder) or _Index()).parts]


def _images(parts: list[_Part], folder: Path) -> list[Image]:
    return [
        Image(path=str(folder / f"{each.sha256}.jpg"), origin=folder.name, **each.model_dump())
        for each in parts
    ]


def _read_index(folder: Path) -> _Index | None:
    """Return the folder's index, unless it or any of its files has to be made again."""
    try:
        index = _Index.model_validate_json((folder / INDEX_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    files = (Path(image.path) for parts in index.parts for image in _images(parts, folder))
    return index if all(map(Path.is_file, files)) else None


def _is_ordinary(image: Image) -> bool:
    """Tell from its header whether a file is one picture of a usual shape."""
    # A file that Pillow can't even open fails its item later, unless a backend can read it.
    ordinary = True
    with opened_media(image.path) as file:
        if clip_format(file.peek(HEAD_BYTES)):
            return False
        with suppress(ItemError), opened_picture(file, image.path) as picture:
            ordinary = False  # So it stays if a later frame is damaged.
            ordinary = not (_has_several(picture) or is_long(picture.size))
    return ordinary


def _has_several(picture: "PIL.Image.Image") -> bool:
    # The further pictures in a camera's JPEG are previews and depth maps.
    return picture.format != "MPO" and getattr(picture, "is_animated", False)


def _cut(images: Sequence[Image], folder: Path) -> _Index:
    index, count = _Index(), len(images)
    for number, image in enumerate(images, 1):
        index.parts.append(parts := [])
        if _is_ordinary(image):
            continue
        title = f"picture {number}" if len(images) > 1 else ""
        for place, picture in _pictures_in(image, title or "it", index):
            check_tile_count(picture.size, image.path)
            long = is_long(picture.size)
            for n, view in enumerate(tiles(picture) if long else [picture], 1):
                name = ", ".join(filter(None, [title, place, f"tile {n}" if long else ""]))
                file = save_by_hash(folder, as_jpeg(view), ".jpg")
                parts.append(_Part(sha256=file.stem, part=name.capitalize(), fine_print=long))
                check_count(count + len(parts) - 1)
        if not parts:
            raise ItemError(f"The clip {image.path} has no frame that can be read. Save it again.")
        count += len(parts) - 1
    if any(index.parts):
        write_whole(folder / INDEX_FILE, index.model_dump_json().encode())
    return index


def _pictures_in(image: Image, title: str, index: _Index) -> Pictures:
    """Yield a file's chosen frames, its pages or its one picture, and add notes to the index."""
    from debate.media.frames import animation_frames

    name, subject = image.path, title.capitalize()
    with opened_media(name) as file:
        if format := clip_format(file.peek(HEAD_BYTES)):
            with item_needs_extra("video", name):
                from debate.media.clips import opened_clip
            with opened_clip(file, format, name) as clip:
                yield from _chosen(clip.frames, f"{subject} is a clip", index)
            if clip.has_sound:
                index.notes.append(f"{subject} has sound, which was not heard.")
            if clip.has_subtitles:
                index.unseen.append(f"{subject} has a track of subtitles, which was not read.")
            return
        with opened_picture(file, name) as picture:
            if not _has_several(picture):
                check_tile_count(picture.size, name)
                yield "", as_seen(picture)
                index.notes.append(f"{subject} is a long image, and was cut into tiles.")
            elif picture.format in ("TIFF", "HEIF"):
                yield from _pages(picture)
            else:
                frames = animation_frames(picture, name)
                yield from _chosen(frames, f"{subject} is an animation", index)


def _chosen(frames: Iterable["Frame"], what: str, index: _Index) -> Pictures:
    from debate.media.frames import choose_frames

    chosen, sampled = choose_frames(frames)
    count = f"{len(chosen)} distinct frames" if len(chosen) > 1 else "one distinct frame"
    index.notes.append(f"{what}, judged on {'a sample of ' if sampled else ''}{count}.")
    for frame in chosen:
        yield f"at {frame.start // 60:.0f}:{frame.start % 60:05.2f}", frame.draw()


def _pages(picture: "PIL.Image.Image") -> Pictures:
    from PIL.Image import DecompressionBombError

    check_count(count := getattr(picture, "n_frames", 1))
    for number in range(count):
        picture.seek(number)
        if picture.width * picture.height > MAX_IMAGE_PIXELS:
            raise DecompressionBombError
        yield f"page {number + 1}", as_seen(picture)


def check_count(count: int) -> None:
    if count > MAX_VIEWS:
        raise ItemError(
            f"The post is over the limit of {MAX_VIEWS} pictures, frames and tiles together. "
            "Split it into several rows."
        )
