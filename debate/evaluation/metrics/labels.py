"""The built-in metrics, as array arithmetic over many resamples at once.

scikit-learn would take minutes for the draws, and longer to import than a small run takes to score.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from debate.evaluation.metrics.base import Metric, Predictions

if TYPE_CHECKING:
    from debate.evaluation.metrics.base import Array


class _Counted(Metric):
    """Its value is that of the resample which draws every item once."""

    def value(self, predictions: Predictions) -> float | None:
        import numpy as np

        with np.errstate(divide="ignore", invalid="ignore"):
            (value,) = self.resampled(predictions, np.ones((1, len(predictions))))
        return float(value) if np.isfinite(value) else None

    @abstractmethod
    def resampled(self, predictions: Predictions, counts: Array) -> Array: ...


class Accuracy(_Counted):
    """The share of all items that are right. An item without a verdict is not."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        return _share(counts, predictions.outcomes[0])


class Coverage(_Counted):
    """The share of items that have a verdict."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        return _share(counts, predictions.outcomes[1])


class AccuracyDecided(_Counted):
    """The share of verdicts that are right."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        right, decided = predictions.outcomes
        return _share(counts, right) / _share(counts, decided)


class MacroF1(_Counted):
    """The mean F1 of the labels that occur. An item without a verdict lowers recall."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        import numpy as np

        if not predictions.labels:
            return np.full(len(counts), np.nan)
        right, gold, predicted = tallies(predictions, counts)
        return _mean_of_defined((2 * right / (gold + predicted)).T)


class _RankingMetric(_Counted):
    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        import numpy as np

        values = []
        for positions, truth, scores in predictions.rankings:
            ends = np.flatnonzero(np.diff(scores, append=-np.inf))
            drawn = counts.take(positions, axis=1)
            hits = (drawn * truth).cumsum(axis=1).take(ends, axis=1)
            alarms = drawn.cumsum(axis=1).take(ends, axis=1) - hits
            values.append(np.where(alarms[:, -1] > 0, self._of_curves(hits, alarms), np.nan))
        return _mean_of_defined(np.reshape(values, (-1, len(counts))))

    @abstractmethod
    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        """From the true and false positives at each threshold, a row for each draw."""


class Auroc(_RankingMetric):
    """The area under the ROC curve, averaged over labels where there are more than two."""

    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        import numpy as np

        heights = hits - np.diff(hits, prepend=0) / 2
        area: Array = (np.diff(alarms, prepend=0) * heights).sum(axis=1)
        return np.asarray(area / (hits[:, -1] * alarms[:, -1]))


class AveragePrecision(_RankingMetric):
    """The flagged label's average precision, or the mean where there are more than two labels."""

    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        import numpy as np

        precision = hits / np.maximum(hits + alarms, 1)
        return np.asarray((np.diff(hits, prepend=0) * precision).sum(axis=1) / hits[:, -1])


class _ScaleMetric(_Counted):
    """It covers the items that have a score."""

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        import numpy as np

        given, gold = np.array(self._scores(predictions), dtype=float)
        scored = np.flatnonzero(np.isfinite(given))
        if not scored.size:
            return np.full(len(counts), np.nan)
        return self._of_pairs(given[scored], gold[scored], counts[:, scored])

    def _scores(self, predictions: Predictions) -> Sequence[Sequence[float | None]]:
        return predictions.scores, predictions.gold_scores

    @abstractmethod
    def _of_pairs(self, given: Array, gold: Array, counts: Array) -> Array: ...


class MeanAbsoluteError(_ScaleMetric):
    """The mean distance of a score from the gold one."""

    def _of_pairs(self, given: Array, gold: Array, counts: Array) -> Array:
        return _mean(abs(given - gold), counts)


class Spearman(_ScaleMetric):
    """The correlation of the scores' ranks with the gold ones'. Ties share their mean rank."""

    def _of_pairs(self, given: Array, gold: Array, counts: Array) -> Array:
        ours, theirs = _centred_ranks(given, counts), _centred_ranks(gold, counts)
        spread: Array = (_mean(ours**2, counts) * _mean(theirs**2, counts)) ** 0.5
        return _mean(ours * theirs, counts) / spread


class WeightedKappa(_ScaleMetric):
    """Cohen's kappa with quadratic weights, between the labels and the nearest to the gold."""

    def _scores(self, predictions: Predictions) -> Sequence[Sequence[float | None]]:
        if not predictions.scores:
            return [], []
        given = [None if label is None else float(label) for label in predictions.predicted]
        return given, list(map(float, predictions.gold))

    def _of_pairs(self, given: Array, gold: Array, counts: Array) -> Array:
        by_chance = _mean(given**2 + gold**2, counts) - 2 * _mean(given, counts) * _mean(
            gold, counts
        )
        kappa: Array = 1 - _mean((given - gold) ** 2, counts) / by_chance
        return kappa


def _mean(values: Array, counts: Array) -> Array:
    mean: Array = (counts * values).sum(axis=1) / counts.sum(axis=1)
    return mean


def _centred_ranks(values: Array, counts: Array) -> Array:
    """Each item's rank in each resample, less the mean rank."""
    import numpy as np

    _, level = np.unique(values, return_inverse=True)
    tied = np.array([np.bincount(level, row) for row in counts])
    ranks = tied.cumsum(axis=1) - tied / 2 - tied.sum(axis=1, keepdims=True) / 2
    return np.asarray(ranks[:, level])


def tallies(predictions: Predictions, counts: Array) -> tuple[Array, Array, Array]:
    """For each draw and label: the items that rightly got it, that should have, and that did."""
    import numpy as np

    gold, predicted = predictions.codes

    def tally(codes: Array, weights: Array) -> Array:
        size = len(predictions.labels) + 1
        return np.array([np.bincount(codes, row, size)[:-1] for row in weights])

    return tally(gold, counts * (gold == predicted)), tally(gold, counts), tally(predicted, counts)


def _share(counts: Array, flags: Array) -> Array:
    share: Array = counts @ flags / len(flags)
    return share


def _mean_of_defined(values: Array) -> Array:
    import numpy as np

    return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
