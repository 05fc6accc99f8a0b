"""Choosing the draft that has most in common with a model's samples.

The likeliest draft stakes everything on one phrasing. This one keeps what many phrasings share.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache

Ids = tuple[int, ...]

LONGEST_RUN = 3
# Leaving out what the samples say costs more than adding to it, or short drafts would win.
RECALL_WEIGHT = 2


def most_agreed(candidates: Sequence[Ids], samples: Sequence[Ids]) -> Ids:
    """Return the candidate with the best mean F-score against the samples, over runs of tokens."""
    runs, counts = cache(_runs), Counter(samples)

    def agreement(candidate: Ids, sample: Ids) -> float:
        own, other = runs(candidate), runs(sample)
        return len(own & other) / (len(own) + RECALL_WEIGHT * len(other))

    return max(candidates, key=lambda c: sum(n * agreement(c, s) for s, n in counts.items()))


def _runs(ids: Ids) -> frozenset[Ids]:
    sizes = range(1, LONGEST_RUN + 1)
    return frozenset(ids[n : n + size] for size in sizes for n in range(len(ids) - size + 1))
