"""Scoring logits against gold labels, and the temperature that makes them honest."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

# A small split that it gets all right would otherwise push it to certainty.
TEMPERATURES = (0.5, 20.0)


def log_loss(logits: Any, gold: Any, weights: Any = None) -> float:
    """`logits` is [examples, labels], and `gold` has each example's column."""
    return -float(np.average(log_softmax(logits, 1)[np.arange(len(gold)), gold], weights=weights))


def temperature(logits: Any, gold: Any, weights: Any = None) -> float:
    best = minimize_scalar(lambda t: log_loss(logits / t, gold, weights), bounds=TEMPERATURES)
    return float(best.x)


def label_scores(logits: Any, gold: Any) -> dict[str, float]:
    """The loss is calibrated, so that an epoch isn't blamed for overconfidence."""
    from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

    predicted = logits.argmax(1)
    scores = {
        "validation_loss": log_loss(logits / temperature(logits, gold), gold),
        "accuracy": float(accuracy_score(gold, predicted)),
        "macro_f1": float(f1_score(gold, predicted, average="macro")),
    }
    if logits.shape[1] == len(set(gold)) == 2:
        scores["auroc"] = float(roc_auc_score(gold, logits[:, 1] - logits[:, 0]))
    return scores


def probabilities(logits: Any, labels: tuple[str, ...]) -> dict[str, float]:
    return dict(zip(labels, softmax(np.asarray(logits, float)).tolist(), strict=True))
