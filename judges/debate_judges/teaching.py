"""Choosing the examples whose labels would teach the probe most, and telling whether more would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from debate import stop_if_abandoned
from debate_judges.trained import calibration
from debate_judges.trained.classifier import Classifier, Points

UNLABELLED = -1
LOOSENESS = 8
SHORTLIST = 5
"""The probe's doubts shortlist this many items for each that is chosen."""
CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)
CURVE_DRAWS = 3
SMALL_GAIN = 0.01


def most_instructive(points: Points, labels: int, neighbours: int, count: int) -> list[int]:
    """Choose unlabelled rows in order. Each is typical of many that no earlier one is like.

    Once each label has examples, the choice is among the rows that the probe is least sure of.
    """
    known, rows = points[points.gold != UNLABELLED], np.flatnonzero(points.gold == UNLABELLED)
    # Of the copies of an item, one label is enough.
    rows = rows[np.sort(np.unique(points.keys[rows], return_index=True)[1])]
    rows = rows[~np.isin(points.keys[rows], known.keys)]
    if len(rows) and np.bincount(known.gold, minlength=labels).min() >= 2:
        classifier = Classifier.fit(known, LOOSENESS)
        logits = classifier.logits(points.features[rows], points.keys[rows], neighbours)
        second, first = np.sort(softmax(logits, 1), 1)[:, -2:].T
        rows = rows[np.argsort(first - second, kind="stable")[: SHORTLIST * count]]
    features = points.features[rows]
    likeness = features @ features.T
    covered = (known.features @ features.T).max(0, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        stop_if_abandoned()
        gains = np.maximum(likeness - covered, 0).sum(1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return [int(rows[number]) for number in chosen]


def learning_curve(
    train: Points, validation: Points, looseness: float, neighbours: int, seed: int
) -> tuple[list[dict[str, float]], str]:
    """Score probes of random parts of the training set, and say whether more labels would help."""
    draw, curve, right = np.random.default_rng(seed), [], []
    by_label = [np.flatnonzero(train.gold == label) for label in np.unique(train.gold)]
    for share in (*(s for s in CURVE_SHARES if s * min(map(len, by_label)) >= 1), 1):
        tries = []
        for _ in range(CURVE_DRAWS if share < 1 else 1):
            part = np.hstack([draw.permutation(r)[: round(share * len(r))] for r in by_label])
            classifier = Classifier.fit(train[part], looseness)
            tries.append(classifier.logits(validation.features, validation.keys, neighbours))
        scores = [calibration.label_scores(logits, validation.gold) for logits in tries]
        means = {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}
        curve.append({"labels": len(part)} | means)
        right.append(np.mean([logits.argmax(1) == validation.gold for logits in tries], 0))
    return curve, _advice(curve, right[-1] - right[-2])


def _advice(curve: Sequence[dict[str, float]], gains: Any) -> str:
    """Weigh what the last doubling of the labels gained on each validation example."""
    gain, error = gains.mean(), gains.std() / len(gains) ** 0.5
    if gain > error:
        advice = "It is still rising, so more labels should help."
    elif gain + error < SMALL_GAIN and len(gains) >= 1 / SMALL_GAIN:
        advice = "It has levelled off, so more labels like these are unlikely to help."
    else:
        advice = "There are too few validation examples to tell whether more labels would help."
    steps = ", ".join(f"{point['accuracy']:.3f} with {point['labels']:,}" for point in curve)
    return f"Accuracy by the number of labels: {steps}. {advice}"
