"""The probe's classifier: logistic regression, and a vote of the nearest training items.

Only training imports scikit-learn, which takes a second.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from debate import stop_if_abandoned
from debate_judges.trained.calibration import log_loss

FOLDS = 5
LOOSENESS = (0.5, 2, 8, 32)
"""Values of scikit-learn's C, from the most regularised."""
SHARPNESS = 5
"""How fast a neighbour's vote fades with its distance."""
ROWS_A_SEARCH = 512


@dataclass(frozen=True)
class Points:
    """Examples as arrays, a row for each."""

    features: Any
    keys: Any
    """Equal for copies of one item."""
    gold: Any
    weights: Any

    def __getitem__(self, rows: Any) -> "Points":
        return Points(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class Classifier:
    coefficients: Any
    """[labels, features]"""
    intercepts: Any
    known: Points

    @classmethod
    def fit(cls, points: Points, looseness: float) -> Self:
        from sklearn.linear_model import LogisticRegression

        stop_if_abandoned()
        model = LogisticRegression(C=looseness, max_iter=1000)
        model.fit(points.features, points.gold, points.weights)
        coefficients, intercepts = model.coef_, model.intercept_
        if len(coefficients) == 1:
            coefficients = np.vstack([-coefficients, coefficients]) / 2
            intercepts = np.hstack([-intercepts, intercepts]) / 2
        return cls(coefficients, intercepts, points)

    def logits(self, features: Any, keys: Any, neighbours: int) -> Any:
        linear = log_softmax(features @ self.coefficients.T + self.intercepts, axis=1)
        # In a small training set, a wide vote would only repeat the labels' shares.
        count = min(neighbours, int(len(self.known.gold) ** 0.5))
        if not count:
            return linear
        parts = (slice(n, n + ROWS_A_SEARCH) for n in range(0, len(keys), ROWS_A_SEARCH))
        votes = np.vstack([self._votes(features[part], keys[part], count) for part in parts])
        return (linear + np.log(votes)) / 2

    def _votes(self, features: Any, keys: Any, count: int) -> Any:
        known, is_label = self.known, np.eye(len(self.intercepts))[self.known.gold]
        likeness = features @ known.features.T  # [items, known]
        likeness[keys[:, None] == known.keys] = -np.inf
        nearest = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
        say = np.exp(SHARPNESS * np.take_along_axis(likeness, nearest, 1)) * known.weights[nearest]
        shares = np.einsum("in,inl->il", say, is_label[nearest]) / (say.sum(1)[:, None] + 1e-9)
        # One more vote, split as the training set is, keeps any label from being ruled out.
        return (count * shares + is_label.mean(0)) / (count + 1)


def cross_validate(points: Points, neighbours: int, seed: int) -> tuple[float, Any]:
    """The best looseness, and each example's logits from a classifier that never saw it."""
    from sklearn.model_selection import StratifiedKFold

    folds = StratifiedKFold(min(FOLDS, *np.bincount(points.gold)), shuffle=True, random_state=seed)
    tried: list[tuple[float, float, Any]] = []
    for looseness in LOOSENESS:
        logits = np.zeros((len(points.gold), points.gold.max() + 1))
        for kept, held in folds.split(points.gold, points.gold):
            classifier = Classifier.fit(points[kept], looseness)
            logits[held] = classifier.logits(points.features[held], points.keys[held], neighbours)
        tried.append((log_loss(logits, points.gold, points.weights), looseness, logits))
        if len(tried) > 1 and tried[-1][0] > tried[-2][0]:
            break
    return min(tried, key=lambda each: each[0])[1:]
