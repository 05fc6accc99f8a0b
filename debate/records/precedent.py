"""Another item that people have labelled, shown beside the one that is debated."""

import re
import unicodedata

from pydantic import BaseModel, ConfigDict

from debate.records.calls import digest


class Precedent(BaseModel):
    """What the speakers and the judge are shown of an item that people have labelled."""

    model_config = ConfigDict(frozen=True)

    id: str
    text: str = ""
    caption: str = ""
    labels: dict[str, str]
    """Its label under each task, by the task's name."""
    hashes: tuple[str, ...] = ()
    """What `hashes_of` gave, by which `debate erase` finds it."""

    @staticmethod
    def hashes_of(text: str, media_digest: str | None) -> tuple[str, ...]:
        """Hash a post's words and its pictures. A copy shares at least one of the two."""
        folded = unicodedata.normalize("NFKC", text).casefold()
        words = "".join(re.findall(r"\w", folded) or folded.split())
        return tuple(digest(["precedent", part]) for part in (words, media_digest) if part)
