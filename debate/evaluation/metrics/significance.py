"""Tests and intervals for paired outcomes and for shares."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the items that one of two systems alone got right."""
    # scipy.stats takes a second longer to import.
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def welch(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The two-sided p-value of a difference in means. None where neither sample varies."""
    from scipy.stats import ttest_ind_from_stats

    samples = [(fmean(sample), stdev(sample), len(sample)) for sample in (first, second)]
    if not (samples[0][1] or samples[1][1]):
        return None
    return float(ttest_ind_from_stats(*samples[0], *samples[1], equal_var=False).pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, adjusted for the others by Holm's method. SciPy has no such function."""
    adjusted, floor = list(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(adjusted)), key=adjusted.__getitem__)):
        adjusted[place] = floor = min(1, max(floor, (len(adjusted) - rank) * p_values[place]))
    return adjusted


def paired_interval(differences: Sequence[float], confidence: float) -> tuple[float, float]:
    """Agresti and Min's interval for a mean of differences between -1 and 1.

    Its two imagined items keep it from shrinking to a point where no item differs.
    """
    n = len(differences) + 2
    mean = sum(differences) / n
    variance = (sum(each**2 for each in differences) + 1) / n - mean**2
    return _around(mean, variance / n, confidence)


def mean_share_interval(
    samples: Sequence[tuple[int, int]], confidence: float
) -> tuple[float, float]:
    """Agresti and Caffo's interval, for the mean of independent shares given as (count, n)."""
    shares = [((count + 1) / (n + 2), n + 2) for count, n in samples]
    variance = sum(share * (1 - share) / n for share, n in shares) / len(shares) ** 2
    return _around(fmean(share for share, _ in shares), variance, confidence)


def _around(centre: float, variance: float, confidence: float) -> tuple[float, float]:
    reach = NormalDist().inv_cdf((1 + confidence) / 2) * math.sqrt(variance)
    return max(-1, centre - reach), min(1, centre + reach)
