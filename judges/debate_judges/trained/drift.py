"""Measuring how far some items lie from those that a judge was validated on.

Each item is a vector of frozen features. The shift is the squared distance between the two sets'
means, estimated without bias, as a share of the reference's own variance. The directions between
the labels' means are left out, so a queue that only has less harm has not shifted.
"""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from debate import TrainingJob

MAX_SHIFT = 0.05
STANDARD_ERRORS = 3
"""How surely the shift must be past the limit, so that a small sample raises no alarm by chance."""
MIN_ITEMS = 20
MIN_VALIDATION = 30
WINDOW = 50
LABELS_TO_MEND = 100

log = logging.getLogger("debate")


class Reference(BaseModel):
    """What a checkpoint keeps of the items that it was validated on."""

    mean: list[float]
    variance: float
    count: int
    label_directions: list[list[float]] = []
    """Orthonormal."""

    @classmethod
    def of(cls, vectors: Sequence[Any], job: TrainingJob) -> Self:
        """Summarise the vectors of a job's training examples and then its validation examples."""
        every = np.array(vectors, float)
        gold = np.array([example.gold for example in (*job.train, *job.validation)])
        known = every[len(job.train) :] if len(job.validation) >= MIN_VALIDATION else every
        first, *others = (every[gold == label].mean(0) for label in job.task.labels)
        directions = np.linalg.qr((others - first).T).Q.T
        return cls(
            mean=known.mean(0).round(5).tolist(),
            variance=known.var(0, ddof=1).sum(),
            count=len(known),
            label_directions=directions.round(5).tolist(),
        )

    def shift(self, vectors: Sequence[Any]) -> tuple[float, float]:
        """Return the shift of two or more items, and its standard error where there is none."""
        count, scale = len(vectors), max(self.variance, 1e-6)
        gaps = np.array(vectors) - self.mean
        directions = np.reshape(self.label_directions, (-1, len(self.mean)))
        gaps -= gaps @ directions.T @ directions
        # An item's product with itself would count its own scatter as a shift.
        products = (gaps @ gaps.T)[np.triu_indices(count, 1)] / scale
        error = np.sqrt(2) * products.std() * (1 / count + 1 / self.count)
        return float(products.mean() - 1 / self.count), float(error)


class Guard:
    """Holds one judge's state for one input or one stream."""

    def __init__(self, reference: Reference, *, moving: bool) -> None:
        self.moving = moving
        self.drift: str | None = None
        self._reference = reference
        self._window: dict[bytes, Any] = {}
        self._said_too_few = False

    def test_sample(self, vectors: Sequence[Any]) -> None:
        self._test(list({vector.tobytes(): vector for vector in vectors}.values()))

    def observe(self, vector: Any) -> None:
        """Add an item to the moving window. A repost, or another category's copy, adds nothing."""
        self._window[vector.tobytes()] = vector
        if len(self._window) > WINDOW:
            del self._window[next(iter(self._window))]
        self._test(list(self._window.values()))

    def _test(self, vectors: list[Any]) -> None:
        if len(vectors) < MIN_ITEMS:
            if not self._said_too_few:
                log.warning(
                    f"With fewer than {MIN_ITEMS} distinct items, the trained judge decides "
                    "without testing whether they are like those that it was validated on."
                )
            self._said_too_few = True
            return
        shift, error = self._reference.shift(vectors)
        # Between the two limits the state stays, so that a stream near one doesn't flap.
        if self.drift is None and shift > MAX_SHIFT + STANDARD_ERRORS * error:
            self.drift = (
                "The trained judge has stopped deciding: these items are unlike those that it was "
                f"validated on (a shift of {shift:.2f}, where the limit is {MAX_SHIFT}). Label "
                f"about {LABELS_TO_MEND} of them and train again, with {MIN_VALIDATION} or more as "
                "--val. To study it across domains, set its option drift_guard to false."
            )
            log.warning(self.drift)
        elif self.drift and shift < MAX_SHIFT:
            self.drift = None
            log.warning("The items are familiar again, so the trained judge is deciding.")
