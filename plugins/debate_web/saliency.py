"""What `debate saliency` found for an item, scaled for showing."""

import hashlib

from pydantic import BaseModel, FiniteFloat, ValidationError

import debate

LEVELS = 4


class Saliency(BaseModel):
    task: str
    target: str
    words: list[tuple[str, FiniteFloat]]
    regions: list[list[FiniteFloat]] | None = None
    """The rows of a grid over the whole of one picture."""
    picture: int = 0
    """Which one, among the pictures, frames and tiles that were judged."""

    def word_levels(self) -> list[tuple[str, int]]:
        """Each word with its weight, from -4 (most against the target) to 4."""
        top = max((abs(score) for _, score in self.words), default=0) or 1
        return [(word, round(score / top * LEVELS)) for word, score in self.words]

    def region_shares(self) -> list[list[float]]:
        """The grid's scores, scaled to lie between -1 and 1."""
        rows = [row for row in self.regions or () if row]
        top = max((abs(score) for row in rows for score in row), default=0) or 1
        return [[score / top for score in row] for row in rows]


def read_saliency(run: debate.Run, item: debate.QueueItem) -> Saliency | None:
    """Read an item's saliency. It is None if there is none, or it is still being written."""
    name = hashlib.sha256(item.row.id.encode()).hexdigest()[:16]
    try:
        found = Saliency.model_validate_json((run.path / "saliency" / f"{name}.json").read_bytes())
    except (OSError, ValidationError):
        return None
    return found if found.task == item.task.name else None
