"""The numbers that a comparison finds."""

from pydantic import BaseModel

from debate.evaluation.metrics.bootstrap import Interval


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


class Standings(BaseModel):
    """The data of a `Comparison`, which its tables and its plot are made from."""

    n: int
    forced: bool
    quality: str
    """The metric that a plot shows by default."""
    runs: list[Standing]
    differences: list[Difference]
    over_seeds: list[SeedSummary]
    notes: list[str]
