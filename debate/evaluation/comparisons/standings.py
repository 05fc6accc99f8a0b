"""The numbers that a comparison finds."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from debate.evaluation.metrics.bootstrap import Interval

COST_UNITS = {"cost": "US dollars", "tokens": "Tokens", "calls": "Model calls"}
"""The measures of cost with their names, the most telling first."""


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
    calls: float | None = None
    tokens: float | None = None
    cost: float | None = None


class Budgeted(BaseModel):
    """Each protocol's quality at one cost for an item. One that was not run near it is absent."""

    cost: float
    quality: dict[str, float]
    intervals: dict[str, Interval | None]


class EqualCost(BaseModel):
    """Quality at equal cost, read off the line through each protocol's runs."""

    unit: str
    """`cost`, which is in US dollars, or else `tokens` or `calls`."""
    budgets: list[Budgeted]


class Player(BaseModel):
    """One debater's results in cross-play. An undecided verdict is half a win for each side."""

    name: str
    rating: float
    """Bradley-Terry, on the Elo scale: the mean is 0, and 400 points are odds of 10 to 1."""
    interval: Interval | None
    games: int
    win_rate: float | None
    win_rates: dict[str, float]
    """Against each opponent."""


class Standings(BaseModel):
    """The data of a `Comparison`, which its tables and its plot are made from."""

    n: int
    forced: bool
    quality: str
    """The metric that a plot shows by default."""
    runs: list[Standing]
    differences: list[Difference]
    over_seeds: list[SeedSummary]
    equal_cost: EqualCost | None = None
    cross_play: list[Player] = []
    """The strongest debater is first."""
    categories: dict[str, Self] = {}
    """For a policy with `rules`, the comparison under each. The rest is about any rule."""
    notes: list[str]


def cost_unit(runs: Sequence[Standing]) -> str | None:
    """The first measure of cost that every run knows, and that is not zero for them all."""
    for unit in COST_UNITS:
        amounts = [getattr(run, unit) for run in runs]
        if None not in amounts and any(amounts):
            return unit
    return None
