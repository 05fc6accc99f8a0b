"""From what a row says about its image to a file."""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from debate.errors import ItemError, StorageError
from debate.inputs.layout import Layout
from debate.inputs.values import as_text
from debate.records.images import as_seen
from debate.store.database import UPLOADS

_URL = re.compile(r"[a-z][a-z0-9+.-]+://|data:", re.IGNORECASE)


class ImageFinder:
    """Makes image paths absolute. `folder` holds the input, and `root` is `input.image_root`."""

    def __init__(self, folder: Path, root: Path | None, run_folder: Path | None = None) -> None:
        self._folder, self._root = folder.resolve(), root and root.resolve()
        self._saved_in = self._root or (run_folder and run_folder.resolve() / UPLOADS)
        self._bases: dict[type, str] = {}

    def path(self, value: Any, layout: Layout | None) -> str | None:
        """An absolute path, or a URL as it is."""
        if not isinstance(value, str):
            if isinstance(value, Mapping) and value.keys() & {"bytes", "path"}:
                # This is how Hugging Face data sets hold an image.
                return self.path(value.get("bytes") or value.get("path"), layout)
            if isinstance(value, bytes) or is_pil_image(value) or getattr(value, "ndim", 0) > 1:
                return self._saved(value)
            if getattr(value, "ndim", 0) or isinstance(value, list | tuple | Mapping):
                if len(value) < 2 and not isinstance(value, Mapping):
                    return self.path(next(iter(value), None), layout)
                raise ItemError("The row's image must be one path. Give each image its own row.")
        name = as_text(value).strip()
        if not name or is_url(name):
            return name or None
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
        folder = self._saved_in or user_cache_path("debate-toolkit", appauthor=False) / "images"
        path = folder / hashlib.sha256(data).hexdigest()[:32]
        try:
            # The size tells a whole file from one that an interrupted run left.
            if not (path.is_file() and path.stat().st_size == len(data)):
                folder.mkdir(0o700, parents=True, exist_ok=True)
                path.write_bytes(data)
        except OSError as error:
            raise StorageError(
                f"The rows' images can't be saved in {folder}: {error.strerror}. "
                "Free some space, or name another folder in input.image_root."
            ) from error
        return str(path)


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
