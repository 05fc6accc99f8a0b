"""How far raters agree: the intraclass correlation, and Spearman's."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from pydantic import BaseModel

from debate.errors import needs_extra
from debate.evaluation.metrics.bootstrap import Interval
from debate.evaluation.rating.records import Rating

PEOPLE = "people"
ALL_CRITERIA = "(all)"
MIN_SHARED = 3
_ABSOLUTE_SINGLE = 1
"""The row of ICC(A,1) in pingouin's table. Its name differs between versions."""

Scores = dict[tuple[str, str, str], float]
"""One rater's, by id, source and criterion."""


class Agreement(BaseModel):
    """None where too few scores are shared, or where they don't vary."""

    between: str
    criterion: str
    n: int
    """The scores that all of these raters gave, which the ICC covers."""
    icc: float | None
    """ICC(A,1): two-way, random effects, the absolute agreement of single raters."""
    icc_interval: Interval | None
    spearman: float | None
    """The mean over pairs of raters, each on the scores that both gave."""


def agreements(ratings: Sequence[Rating]) -> Iterator[Agreement]:
    """Among people, between each model and the people's mean, and between models."""
    people: dict[str, Scores] = {}
    models: dict[str, Scores] = {}
    for r in ratings:
        if r.score is not None:
            own = (models if r.by_model else people).setdefault(r.rater, {})
            own[r.id, r.source, r.criterion] = r.score
    panels = {f"{len(people)} {PEOPLE}": list(people.values())} if len(people) > 1 else {}
    if people:
        models[PEOPLE] = _mean(list(people.values()))
    panels |= {f"{a} and {b}": [models[a], models[b]] for a, b in combinations(models, 2)}
    criteria = list(dict.fromkeys(rating.criterion for rating in ratings))
    for between, panel in panels.items():
        for criterion in criteria:
            part = [{key: own[key] for key in own if key[2] == criterion} for own in panel]
            if len(part := list(filter(None, part))) > 1:
                yield _agreement(between, criterion, part)
        if len(criteria) > 1:
            yield _agreement(between, ALL_CRITERIA, panel)


def _mean(panel: list[Scores]) -> Scores:
    keys = dict.fromkeys(key for own in panel for key in own)
    return {key: fmean(own[key] for own in panel if key in own) for key in keys}


def _shared(panel: Sequence[Scores]) -> list[list[float]]:
    """A row for each rater, of the scores that all gave."""
    keys = [key for key in panel[0] if all(key in own for own in panel)]
    return [[own[key] for key in keys] for own in panel]


def _agreement(between: str, criterion: str, panel: list[Scores]) -> Agreement:
    from scipy.stats import spearmanr

    pairs = (_shared(pair) for pair in combinations(panel, 2))
    correlations = [
        spearmanr(*pair).statistic
        for pair in pairs
        if all(len(row) >= MIN_SHARED and len(set(row)) > 1 for row in pair)
    ]
    table = _shared(panel)
    icc, ends = _icc(table)
    return Agreement(
        between=between,
        criterion=criterion,
        n=len(table[0]),
        icc=icc,
        icc_interval=ends,
        spearman=fmean(correlations) if correlations else None,
    )


def _icc(table: list[list[float]]) -> tuple[float | None, Interval | None]:
    if len(table[0]) < MIN_SHARED or all(len(set(row)) == 1 for row in table):
        return None, None
    with needs_extra("agreement"):
        import pandas
        import pingouin

    cells = [(n, rater, s) for rater, row in enumerate(table) for n, s in enumerate(row)]
    frame = pandas.DataFrame(cells, columns=["text", "rater", "score"])
    # Perfect agreement leaves no error to divide by, which is handled below.
    with warnings.catch_warnings(action="ignore"):
        found = pingouin.intraclass_corr(frame, "text", "rater", "score").iloc[_ABSOLUTE_SINGLE]
    icc, (low, high) = float(found["ICC"]), map(float, found.iloc[-1])
    if not math.isfinite(icc):
        return None, None
    return icc, (low, high) if math.isfinite(low + high) else None
