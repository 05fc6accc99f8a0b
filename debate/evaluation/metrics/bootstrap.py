"""Seeded percentile bootstrap intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate.evaluation.metrics.base import Metric, Predictions

CONFIDENCE = 0.95
MAX_RESAMPLES = 2000
MIN_RESAMPLES = 200
# Many items give a narrow interval, which fewer draws place to the same number of decimals.
DRAWN_ITEMS = 20_000_000
CHUNK_CELLS = 1_000_000

Interval = tuple[float, float]


def resample_count(n: int) -> int:
    return min(MAX_RESAMPLES, max(MIN_RESAMPLES, DRAWN_ITEMS // n))


def draw_counts(n: int, seed: int) -> Iterator[NDArray[Any]]:
    """How often each item is drawn, a row for each resample, some rows at a time."""
    generator, total = np.random.default_rng(abs(seed)), resample_count(n)
    step = max(1, CHUNK_CELLS // n)
    for start in range(0, total, step):
        draws = generator.integers(n, size=(min(step, total - start), n))
        yield np.array([np.bincount(draw, minlength=n) for draw in draws], dtype=float)


def resample(
    metrics: Mapping[str, Metric], predictions: Predictions, seed: int
) -> dict[str, NDArray[Any]]:
    """Each metric's value in each resample. One seed and size give the same draws, for pairing."""
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in metrics}
    with np.errstate(divide="ignore", invalid="ignore"):
        for counts in draw_counts(len(predictions), seed):
            for name, metric in metrics.items():
                parts[name].append(metric.resampled(predictions, counts))
    return {name: np.concatenate(values) for name, values in parts.items()}


def interval(values: NDArray[Any]) -> Interval | None:
    """The central values, among the resamples where the metric is defined."""
    defined = values[np.isfinite(values)]
    if not defined.size:
        return None
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def mean_interval(values: Sequence[float], seed: int) -> Interval | None:
    each = np.array(values, dtype=float)
    sums = np.concatenate([counts @ each for counts in draw_counts(len(each), seed)])
    return interval(sums / len(each))
