"""What `compare` and `sweep` return."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from debate.evaluation.bootstrap import Interval
from debate.evaluation.tables import Block, Shown


class Standing(BaseModel):
    """One run's quality, and what it took for a finished item. What is unknown is None."""

    name: str
    path: str
    variant: str | None = None
    seed: int | None = None
    scores: dict[str, float | None]
    intervals: dict[str, Interval | None]
    calls: float | None
    tokens: float | None
    cost: float | None
    """US dollars. Cached calls count at full price."""
    seconds: float | None
    """Time in the backend."""
    complete: bool
    """Whether every item is decided or undecided."""


class Difference(BaseModel):
    """One run less another, on the same items."""

    run: str
    against: str
    scores: dict[str, float | None]
    intervals: dict[str, Interval | None]
    wins: int
    """Items that only `run` got right."""
    losses: int
    p: float
    """McNemar's exact test, which is about accuracy."""
    p_holm: float


class SeedSummary(BaseModel):
    """One variant of a sweep, over its seeds."""

    variant: str
    seeds: int
    mean: dict[str, float]
    deviation: dict[str, float]
    p: dict[str, float] = {}
    """Welch's t-test against the first variant, after Holm's correction over the variants."""


class Comparison(Shown):
    """Several runs over the same items. Intervals are 95%, from a paired bootstrap."""

    n: int
    forced: bool
    quality: str
    """The metric that a plot shows by default."""
    runs: list[Standing]
    differences: list[Difference]
    over_seeds: list[SeedSummary]
    notes: list[str]

    def table(self, format: str = "text") -> str:
        """The results as text, markdown, csv or latex."""
        from debate.evaluation.comparison_text import comparison_text

        return comparison_text(self, format)

    def plot(self, file: str | Path, metric: str | None = None) -> None:
        """Draw quality against cost, or against tokens where cost is zero or unknown."""
        from debate.evaluation.plotting import plot

        plot(self, Path(file), metric or self.quality)

    def _blocks(self) -> Iterator[Block]:
        from debate.evaluation.comparison_text import comparison_blocks

        yield from comparison_blocks(self)
        yield "\n".join(self.notes)
