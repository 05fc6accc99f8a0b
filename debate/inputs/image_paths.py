"""From what a row says about its pictures to files."""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from debate.errors import ItemError
from debate.inputs.layout import Layout
from debate.inputs.options import MAX_DEPTH, TOO_DEEP
from debate.inputs.values import UnusableField, as_text, structured
from debate.media.files import save_by_hash
from debate.records.images import IMAGE_SUFFIXES, as_seen
from debate.store.database import UPLOADS

_URL = re.compile(r"[a-z][a-z0-9+.-]+://|data:", re.IGNORECASE)
_BEFORE_LINK = re.compile(r"(?<![\s,;|])[\s,;|]+(?=https?://)")
_BETWEEN_NAMES = re.compile(r"[,;|\n]\s*")
_MAY_BE_SEVERAL = re.compile(r"[\s,;|]")
_PICTURE_KEYS = ("bytes", "path", "media_url_https", "media_url", "url", "src")
"""Where Hugging Face data sets and social networks' exports keep a picture, the best first."""
_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


class ImageFinder:
    """Makes image paths absolute. `folder` holds the input, and `root` is `input.image_root`."""

    def __init__(
        self, folder: Path, root: Path | None, run_folder: Path | None, *, names_only: bool
    ) -> None:
        self.names_only = names_only
        """Whether pictures are only told apart, so that those in memory need not be saved."""
        self._folder, self._root = folder.resolve(), root and root.resolve()
        self._saved_in = self._root or (run_folder and run_folder.resolve() / UPLOADS)
        self._bases: dict[type, str] = {}

    def paths(self, value: Any, layout: Layout | None) -> list[str]:
        """An absolute path for each picture in a column's value. A URL stays as it is."""
        return [path for each in _each_picture(value) if (path := self._path(each, layout))]

    def _path(self, picture: Any, layout: Layout | None) -> str:
        if not isinstance(picture, str):
            is_array = getattr(picture, "ndim", 0) > 1
            if isinstance(picture, bytes) or is_pil_image(picture) or is_array:
                return self._saved(picture)
            if isinstance(picture, Mapping):
                raise ItemError("The row's image is a mapping with no `path`, `url` or `bytes`.")
        name = as_text(picture).strip()
        if not name or is_url(name):
            return name
        name = name.replace("\\", "/")
        if type(layout) not in self._bases:
            self._bases[type(layout)] = str(self._root or self._search(name, layout))
        # Strings are several times faster than Path here.
        return os.path.normpath(os.path.join(self._bases[type(layout)], name))  # noqa: PTH118

    def _search(self, name: str, layout: Layout | None) -> Path:
        """The folder that holds the first image, or else the first that exists."""
        folders = [(self._folder / f).resolve() for f in (layout.image_folders if layout else ())]
        holding = [folder for folder in folders if os.path.isfile(folder / name)]  # noqa: PTH113
        return next(filter(Path.is_dir, holding + folders), self._folder)

    def _saved(self, image: Any) -> str:
        """A run refers to images by path, so one that is in memory needs a file."""
        from platformdirs import user_cache_path

        data = image if isinstance(image, bytes) else _encoded(image)
        if self.names_only:
            return hashlib.sha256(data).hexdigest()
        folder = self._saved_in or user_cache_path("debate-toolkit", appauthor=False) / "images"
        return str(save_by_hash(folder, data))


def _each_picture(value: Any, depth: int = 0) -> list[Any]:
    """The pictures in a list, in a cell that lists several, or in a mapping that describes one."""
    if isinstance(value, str):
        if not value.lstrip().startswith(("['", '["', "[{", "[]")):
            return _split_names(value)
        value = structured("images", value)
    if depth >= MAX_DEPTH:
        raise UnusableField("images", f"it {TOO_DEEP}")
    if isinstance(value, Mapping) and (keys := [key for key in _PICTURE_KEYS if key in value]):
        return _each_picture(next((value[key] for key in keys if value[key]), None), depth + 1)
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        return [picture for part in value for picture in _each_picture(part, depth + 1)]
    return [value]


def _split_names(cell: str) -> list[str]:
    """A cell is split only where each part is a link, or each is a picture's name."""
    if not _MAY_BE_SEVERAL.search(cell):
        return [cell]
    if len(links := _BEFORE_LINK.split(cell.strip())) > 1 and is_url(links[0]):
        return links
    names = _BETWEEN_NAMES.split(cell.strip())
    return names if len(names) > 1 and not is_url(cell) and all(map(names_image, names)) else [cell]


def names_image(value: object) -> bool:
    """Whether it is a name or a link with the suffix of a picture or a clip."""
    if not isinstance(value, str):
        return False
    name = value.strip().lower()
    return name.endswith(IMAGE_SUFFIXES) or name.partition("?")[0].endswith(IMAGE_SUFFIXES)


def shows_pictures(value: object, *, any_link: bool = True) -> bool:
    """Whether it names or links to a picture, alone or in a list.

    With `any_link`, a link counts even if it has no picture's suffix.
    """
    try:
        pictures = _each_picture(value)
    except ItemError:
        return False
    links = (each for each in pictures if any_link and isinstance(each, str))
    return any(map(names_image, pictures)) or any(map(is_url, links))


def holds_picture(value: object) -> bool:
    """Whether it is surely a picture or a list of them, whatever its column is called."""
    if isinstance(value, list) and value and not isinstance(value[0], list):
        return holds_picture(value[0])
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        # Hugging Face data sets hold audio in the same way.
        return names_image(value["path"]) or holds_picture(value["bytes"])
    return value.startswith(_STARTS) if isinstance(value, bytes) else is_pil_image(value)


def is_pil_image(value: object) -> bool:
    return hasattr(value, "getbands")


def _encoded(picture: Any) -> bytes:
    from PIL.Image import fromarray

    buffer = io.BytesIO()
    try:
        as_seen(picture if is_pil_image(picture) else fromarray(picture)).save(buffer, "PNG")
    except (AttributeError, OSError, TypeError, ValueError) as error:
        raise ItemError(f"The row's image can't be read: {error}.") from error
    return buffer.getvalue()


def is_url(image: str) -> bool:
    return _URL.match(image) is not None
