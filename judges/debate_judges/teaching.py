"""Choosing the examples whose labels would teach the probe most, and telling whether more would."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from debate import stop_if_abandoned
from debate_judges.trained import calibration
from debate_judges.trained.classifier import Classifier, Points

CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)
CURVE_DRAWS = 3
SMALL_GAIN = 0.01


def most_instructive(features: Any, keys: Any, is_labelled: Any, count: int) -> list[int]:
    """Choose unlabelled rows in order, each typical of many that no earlier one is like.

    Preferring the rows that the probe is unsure of did no better on Harm-C's validation data.
    """
    # Of the copies of an item, one label is enough.
    rows = np.sort(np.unique(keys, return_index=True)[1])
    rows = rows[~np.isin(keys[rows], keys[is_labelled])]
    likeness = features[rows] @ features[rows].T
    covered = (features[is_labelled] @ features[rows].T).max(0, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        stop_if_abandoned()
        gains = np.maximum(likeness, covered).sum(1)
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
