"""Scoring explanations against reference reasons and gold targets."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from debate.evaluation.metrics.bertscore import SCORES, bertscore
from debate.evaluation.metrics.bootstrap import Interval, draw_counts, interval, mean_interval
from debate.evaluation.metrics.overlap import Overlap, tokens
from debate.evaluation.metrics.targets import DEFAULT_TARGETS, Targets
from debate.evaluation.systems.entries import Entry

Scored = tuple[str, float, Interval | None]
"""A metric's name, value and interval."""


class Explanations:
    """The items that have references or targets. A missing explanation is an empty one."""

    def __init__(self, entries: list[Entry], model: str | None, targets: str | Path | None) -> None:
        self.entries = entries
        gold = (target for entry in entries for target in entry.targets)
        groups = Targets(gold, Path(targets or DEFAULT_TARGETS))
        self._each: dict[str, dict[str, float]] = {}
        """The metrics that are means, with each item's value by id."""
        if model and (referenced := [entry for entry in entries if entry.references]):
            scores = bertscore(*_texts(referenced), model)
            for name, column in zip(SCORES, scores.T, strict=True):
                self._each[name] = dict(zip((e.id for e in referenced), column, strict=True))
        self._each["target_accuracy"] = {
            e.id: groups.is_right(e.explanation, e.targets) for e in entries if e.targets
        }

    def scores(self, ids: set[str], seed: int) -> Iterator[Scored]:
        """The metrics that are defined for some of the items."""
        entries = [entry for entry in self.entries if entry.id in ids]
        if referenced := [entry for entry in entries if entry.references]:
            yield from _overlap(referenced, seed)
        means = {
            name: [values[entry.id] for entry in entries if entry.id in values]
            for name, values in self._each.items()
        }
        texts = [tuple(tokens(entry.explanation)) for entry in entries]
        copies = Counter(texts)
        # Counting distinct texts in a resample would count its own repeats, so copies share 1.
        means["distinct"] = [bool(text) / copies[text] for text in texts]
        means["explained"] = [bool(text) for text in texts]
        for name, values in means.items():
            if values:
                yield name, float(np.mean(values)), mean_interval(values, seed)


def _texts(entries: list[Entry]) -> tuple[list[str], list[tuple[str, ...]]]:
    return [entry.explanation for entry in entries], [entry.references for entry in entries]


def _overlap(entries: list[Entry], seed: int) -> Iterator[Scored]:
    overlap = Overlap(*_texts(entries))
    parts = [overlap.resampled(counts) for counts in draw_counts(len(entries), seed)]
    for name, value in overlap.scores().items():
        draws: NDArray[Any] = np.concatenate([part[name] for part in parts])
        yield name, value, interval(draws)
