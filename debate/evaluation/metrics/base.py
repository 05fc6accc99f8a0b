"""The interface to a metric, and the predictions that it scores."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from debate.components.base import Component

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]


@dataclass(frozen=True)
class Predictions:
    """Scored items, as lists of equal length."""

    gold: list[str]
    predicted: list[str | None]
    """None where there is no verdict."""
    correct: list[bool]
    probabilities: list[dict[str, float] | None]
    labels: tuple[str, ...] = ()
    """Empty for open answers."""
    flagged: str | None = None
    scores: list[float | None] = field(default_factory=list)
    """On a scale, each item's score, or None where it has none. Otherwise it is empty."""
    gold_scores: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.gold)

    def take(self, positions: Iterable[int]) -> Predictions:
        chosen = list(positions)
        return replace(
            self,
            gold=[self.gold[i] for i in chosen],
            predicted=[self.predicted[i] for i in chosen],
            correct=[self.correct[i] for i in chosen],
            probabilities=[self.probabilities[i] for i in chosen],
            scores=self.scores and [self.scores[i] for i in chosen],
            gold_scores=self.gold_scores and [self.gold_scores[i] for i in chosen],
        )

    @cached_property
    def outcomes(self) -> Array:
        """Two rows of ones and zeros: which items are right, and which have a verdict."""
        import numpy as np

        return np.array([self.correct, [p is not None for p in self.predicted]], dtype=float)

    @cached_property
    def codes(self) -> tuple[Array, Array]:
        """`gold` and `predicted` as positions in `labels`. No verdict is one past the last."""
        import numpy as np

        code: dict[str | None, int] = {label: n for n, label in enumerate((*self.labels, None))}
        return np.array([code[g] for g in self.gold]), np.array([code[p] for p in self.predicted])

    @cached_property
    def rankings(self) -> list[tuple[Array, Array, Array]]:
        """For each label against the rest: positions, truths and scores, most probable first.

        Two labels give one ranking, of the flagged label. Items without probabilities are left out.
        """
        import numpy as np

        given = {n: each for n, each in enumerate(self.probabilities) if each}
        labels = (self.flagged or self.labels[1],) if len(self.labels) == 2 else self.labels
        rankings = []
        for label in labels if given else ():
            truth = np.array([self.gold[n] == label for n in given])
            if truth.any() and not truth.all():
                scores = np.array([each.get(label, 0) for each in given.values()])
                order = np.argsort(-scores)
                rankings.append((np.array(list(given))[order], truth[order], scores[order]))
        return rankings


class Metric(Component):
    """One number about some predictions. `debate eval` reports it with a bootstrap interval."""

    kind: ClassVar[str] = "metrics"

    @abstractmethod
    def value(self, predictions: Predictions) -> float | None:
        """None where it is undefined."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        """The value for each row of `counts`, which says how often each item was drawn.

        NaN is undefined. Override this with array arithmetic to be fast on large inputs.
        """
        import numpy as np

        positions = np.arange(len(predictions))
        draws = (np.repeat(positions, row.astype(int)).tolist() for row in counts)
        return np.array([self.value(predictions.take(draw)) for draw in draws], dtype=float)
