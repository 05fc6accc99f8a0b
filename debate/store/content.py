"""What a row says, apart from its id, its place in the input and the names of its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from debate.errors import ItemError
from debate.records.calls import digest
from debate.records.images import Image
from debate.records.items import Item, Row

JUDGED_MEDIA = "(SELECT max(image_sha256) FROM results WHERE results.item = items.id)"
"""SQL for the `media_digest` that a row of `items` was judged with."""
_JUDGED = {"text", "context", "options", "turns", "probabilities", "earlier"}


@dataclass
class Content:
    """A row as far as it can affect a verdict. `columns` are the others that agents may read."""

    row: Row
    columns: Iterable[str]
    judged_media: str | None = None
    """The `media_digest` that a stored row was judged with."""

    @cached_property
    def words(self) -> str:
        """A hash of all but its pictures."""
        said = self.row.model_dump(mode="json", include=_JUDGED, exclude_defaults=True)
        return digest([said, self.row.values(self.columns)])

    @cached_property
    def media(self) -> str | None:
        """The hash of its pictures. It is None if there are none, or if one is gone."""
        return self.judged_media or media_digest(self.row.images)

    @property
    def by_bytes(self) -> str | None:
        """A key that is the same for the same content, if its pictures can be read."""
        return self.words + (self.media or "") if self.media or not self.row.image else None

    @property
    def by_names(self) -> str:
        """A key that goes by the pictures' names, for when their bytes are unknown."""
        names = (path if "://" in path else PurePath(path).name for path in self.row.images)
        return self.words + digest(list(names))

    def same_as(self, other: "Content") -> bool:
        """Whether a verdict on one holds for the other. Deleting a picture changes nothing."""
        if self.by_bytes and other.by_bytes:
            return self.by_bytes == other.by_bytes
        return self.by_names == other.by_names


def media_digest(paths: Iterable[str]) -> str | None:
    """`Item.media_digest` for some files, or None if one of them can't be read."""
    try:
        return Item(id="").with_images(map(Image.from_path, paths)).media_digest
    except ItemError:
        return None
