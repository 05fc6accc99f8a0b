"""Inputs and outputs on their way between machines, with the bytes of their images."""

# mypy: disable-error-code="no-untyped-call"

import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray.cloudpickle.cloudpickle import Pickler

from debate import Image, save_derived

Images = Mapping[Image, Image]
"""Images as one machine names them, and as the other does."""


@dataclass(frozen=True)
class Parcel:
    pickled: bytes
    images: dict[Image, bytes]

    @classmethod
    def of(cls, value: Any, known: Images | None = None) -> "Parcel":
        """`known` images came from the receiver, so they go back by name alone."""
        pickler = _Packer(buffer := io.BytesIO(), known or {})
        pickler.dump(value)
        return cls(buffer.getvalue(), {image: image.read_bytes() for image in pickler.images})

    def to_bytes(self) -> bytes:
        """Ray passes bytes in half the time of any other object."""
        return pickle.dumps(self)

    @staticmethod
    def from_bytes(data: bytes) -> "Parcel":
        parcel: Parcel = pickle.loads(data)
        return parcel

    def save_images(self, run_folder: Path, post_digest: str) -> dict[Image, Image]:
        """Write its images to files, and return each with its copy."""
        return {
            image: save_derived(run_folder, post_digest, data, Path(image.path).suffix)
            for image, data in self.images.items()
        }

    def open(self, saved: Images) -> Any:
        return _Unpacker(self.pickled, saved).load()


class _Packer(Pickler):
    def __init__(self, file: io.BytesIO, known: Images) -> None:
        super().__init__(file)
        self._known = known
        self.images: set[Image] = set()

    def persistent_id(self, obj: Any) -> dict[str, Any] | None:
        if type(obj) is not Image:
            return None
        if obj not in self._known:
            self.images.add(obj)
        return dict(self._known.get(obj, obj))


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes, saved: Images) -> None:
        super().__init__(io.BytesIO(pickled))
        self._saved = saved

    def persistent_load(self, pid: dict[str, Any]) -> Image:
        image = Image(**pid)
        return self._saved.get(image, image)
