"""What a client sends to be judged, and how it becomes a row."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from debate.errors import ItemError, UsageError
from debate.inputs.options import MAX_TEXT_CHARACTERS
from debate.inputs.values import plain
from debate.media.views import MAX_VIEWS
from debate.records.calls import digest
from debate.records.images import checked_suffix
from debate.records.items import Row
from debate.store.database import UPLOADS

MAX_ID_CHARACTERS = 200


@dataclass(frozen=True)
class Submission:
    """A text, the bytes of pictures or clips, or both."""

    text: str = ""
    image: bytes | None = None
    id: str | None = None
    """By default a hash of the rest, so that sending it again gives the same item."""
    caption: str = ""
    options: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)

    images: Sequence[bytes] = ()
    """Several pictures or clips, which are judged as one post. They follow `image`."""

    @property
    def files(self) -> list[bytes]:
        return [data for data in (self.image, *self.images) if data]

    def row(self, folder: Path) -> Row:
        """Check it, and name the place for its image in a run's folder. Nothing is written."""
        if not (self.text.strip() or self.files):
            raise UsageError("There is nothing to judge. Send a text, an image or both.")
        if self.id and not (len(self.id) <= MAX_ID_CHARACTERS and self.id.isprintable()):
            raise UsageError(f"An id is at most {MAX_ID_CHARACTERS} printable characters.")
        named = (part for each in (self.options, self.columns) for p in each.items() for part in p)
        if sum(map(len, (self.text, self.caption, *named))) > MAX_TEXT_CHARACTERS:
            raise UsageError(
                f"The text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. "
                "Shorten or split it."
            )
        if len(self.files) > MAX_VIEWS:
            raise UsageError(f"A post has at most {MAX_VIEWS} pictures. Split it.")
        names = [_file_name(data) for data in self.files]
        context = {"caption": self.caption} if self.caption.strip() else {}
        fields = plain(
            {
                "text": self.text,
                "context": context,
                "options": self.options,
                "columns": self.columns,
            }
        )
        row = Row(id=self.id or digest([*names, fields] if names else [None, fields]), **fields)
        return row.with_images(str(folder.resolve() / UPLOADS / name[:2] / name) for name in names)


def _file_name(data: bytes) -> str:
    """From the bytes alone. What a client calls its file is never used."""
    try:
        return hashlib.sha256(data).hexdigest() + checked_suffix(data)
    except ItemError as error:
        raise UsageError(str(error)) from None
