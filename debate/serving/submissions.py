"""What a client sends to be judged, and how it becomes a row."""

import hashlib
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from debate.errors import ItemError, StorageError, UsageError
from debate.inputs.options import MAX_TEXT_CHARACTERS
from debate.inputs.values import plain
from debate.records.calls import digest
from debate.records.images import MAX_IMAGE_BYTES, Image
from debate.records.items import Row
from debate.store.database import UPLOADS

MAX_ID_CHARACTERS = 200


@dataclass(frozen=True)
class Submission:
    """A text, the bytes of an image, or both."""

    text: str = ""
    image: bytes | None = None
    id: str | None = None
    """By default a hash of the rest, so that sending it again gives the same item."""
    caption: str = ""
    options: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)

    def row(self, folder: Path) -> Row:
        """Check it, and name the place for its image in a run's folder. Nothing is written."""
        if not (self.text.strip() or self.image):
            raise UsageError("There is nothing to judge. Send a text, an image or both.")
        if self.id and not (len(self.id) <= MAX_ID_CHARACTERS and self.id.isprintable()):
            raise UsageError(f"An id is at most {MAX_ID_CHARACTERS} printable characters.")
        named = (part for each in (self.options, self.columns) for p in each.items() for part in p)
        if sum(map(len, (self.text, self.caption, *named))) > MAX_TEXT_CHARACTERS:
            raise UsageError(
                f"The text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. "
                "Shorten or split it."
            )
        name = _file_name(self.image) if self.image else None
        context = {"caption": self.caption} if self.caption.strip() else {}
        fields = plain(
            {
                "text": self.text,
                "context": context,
                "options": self.options,
                "columns": self.columns,
            }
        )
        return Row(
            id=self.id or digest([name, fields]),
            image=name and str(folder.resolve() / UPLOADS / name[:2] / name),
            **fields,
        )


def keep_image(path: Path, data: bytes) -> None:
    """A killed process leaves the whole file or none of it."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                (part := Path(scratch, path.name)).write_bytes(data)
                part.replace(path)
    except OSError as error:
        raise StorageError(
            f"The image can't be stored: {error.strerror}. Free some space on the server."
        ) from error


def _file_name(data: bytes) -> str:
    """From the bytes alone. What a client calls its file is never used."""
    if len(data) > MAX_IMAGE_BYTES:
        raise UsageError(
            f"The image is over the limit of {MAX_IMAGE_BYTES >> 20} MB. Scale it down."
        )
    sha256 = hashlib.sha256(data).hexdigest()
    try:
        format = Image(path="'image'", sha256=sha256).open_bytes(data, draft=True).format
    except ItemError as error:
        raise UsageError(str(error)) from None
    return f"{sha256}.{'jpg' if format in ('JPEG', 'MPO') else str(format).lower()}"
