"""The built-in metrics. Values come from scikit-learn, which is too slow to call for every draw."""

from __future__ import annotations

from abc import abstractmethod
from statistics import fmean
from typing import TYPE_CHECKING

from debate.evaluation.metric import Metric, Predictions

if TYPE_CHECKING:
    from debate.evaluation.metric import Array


class Accuracy(Metric):
    """The share of all items that are right. An item without a verdict is not."""

    def value(self, predictions: Predictions) -> float | None:
        return fmean(predictions.correct)

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        return _share(counts, predictions.correct)


class Coverage(Metric):
    """The share of items that have a verdict."""

    def value(self, predictions: Predictions) -> float | None:
        return fmean(_decided(predictions))

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        return _share(counts, _decided(predictions))


class AccuracyDecided(Metric):
    """The share of verdicts that are right."""

    def value(self, predictions: Predictions) -> float | None:
        decided = sum(_decided(predictions))
        return sum(predictions.correct) / decided if decided else None

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        return _share(counts, predictions.correct) / _share(counts, _decided(predictions))


class MacroF1(Metric):
    """The mean F1 of the labels that occur. An item without a verdict lowers recall."""

    def value(self, predictions: Predictions) -> float | None:
        from sklearn.metrics import f1_score

        if not predictions.labels:
            return None
        gold, predicted = predictions.codes
        return float(f1_score(gold, predicted, labels=occurring(predictions), average="macro"))

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        import numpy as np

        gold, predicted = predictions.codes
        right, size = gold == predicted, len(predictions.labels) + 1

        def tally(codes: Array, weights: Array) -> Array:
            return np.array([np.bincount(codes, row, size)[:-1] for row in weights])

        f1 = 2 * tally(gold, counts * right) / (tally(gold, counts) + tally(predicted, counts))
        return _mean_of_defined(f1.T)


class _RankingMetric(Metric):
    def value(self, predictions: Predictions) -> float | None:
        values = [self._of(truth, scores) for _, truth, scores in predictions.rankings]
        return fmean(values) if values else None

    def resampled(self, predictions: Predictions, counts: Array) -> Array:
        import numpy as np

        values = []
        for positions, truth, scores in predictions.rankings:
            ends = np.flatnonzero(np.diff(scores, append=-np.inf))
            drawn = counts.take(positions, axis=1)
            hits = (drawn * truth).cumsum(axis=1).take(ends, axis=1)
            alarms = drawn.cumsum(axis=1).take(ends, axis=1) - hits
            values.append(np.where(alarms[:, -1] > 0, self._of_curves(hits, alarms), np.nan))
        return _mean_of_defined(np.array(values))

    @abstractmethod
    def _of(self, truth: Array, scores: Array) -> float: ...

    @abstractmethod
    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        """From the true and false positives at each threshold, a row for each draw."""


class Auroc(_RankingMetric):
    """The area under the ROC curve, averaged over labels where there are more than two."""

    def _of(self, truth: Array, scores: Array) -> float:
        from sklearn.metrics import roc_auc_score

        return float(roc_auc_score(truth, scores))

    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        import numpy as np

        heights = hits - np.diff(hits, prepend=0) / 2
        area: Array = (np.diff(alarms, prepend=0) * heights).sum(axis=1)
        return np.asarray(area / (hits[:, -1] * alarms[:, -1]))


class AveragePrecision(_RankingMetric):
    """The flagged label's average precision, or the mean where there are more than two labels."""

    def _of(self, truth: Array, scores: Array) -> float:
        from sklearn.metrics import average_precision_score

        return float(average_precision_score(truth, scores))

    def _of_curves(self, hits: Array, alarms: Array) -> Array:
        import numpy as np

        precision = hits / np.maximum(hits + alarms, 1)
        return np.asarray((np.diff(hits, prepend=0) * precision).sum(axis=1) / hits[:, -1])


def occurring(predictions: Predictions) -> list[int]:
    """The codes of the labels that are some item's gold or verdict."""
    seen = {*predictions.gold, *predictions.predicted}
    return [code for code, label in enumerate(predictions.labels) if label in seen]


def _decided(predictions: Predictions) -> list[bool]:
    return [label is not None for label in predictions.predicted]


def _share(counts: Array, flags: list[bool]) -> Array:
    import numpy as np

    return np.asarray(counts.compress(flags, axis=1).sum(axis=1) / len(flags))


def _mean_of_defined(values: Array) -> Array:
    import numpy as np

    return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
