"""One item's attributions, as a run folder keeps them."""

import hashlib
from pathlib import Path

from pydantic import BaseModel

FOLDER = "saliency"


class Saliency(BaseModel):
    """A positive score speaks for the target. The scores should add up to `change`."""

    id: str
    task: str
    target: str
    """The label or the reason."""
    words: list[tuple[str, float]]
    regions: list[list[float]] | None
    """The rows of a grid over the image."""
    picture: int = 0
    """Which of the pictures, frames and tiles that the model saw is that image, from 0."""
    change: float
    """How far the output is from that of a blank input."""

    @property
    def total(self) -> float:
        return sum(score for _, score in self.words) + sum(map(sum, self.regions or ()))

    def file(self, run: Path) -> Path:
        return run / FOLDER / f"{hashlib.sha256(self.id.encode()).hexdigest()[:16]}.json"
