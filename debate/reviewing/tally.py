"""The figures on a run's summary page."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from debate.records.calls import Usage
from debate.reviewing.filters import TRUTH
from debate.reviewing.index import USAGE
from debate.store.database import Database
from debate.tasks.task import Task

MAX_PERIODS = 5
MIN_CHECKS_A_PERIOD = 20


class Bin(NamedTuple):
    """Items whose leading label has about the same probability."""

    n: int
    stated: float
    right: float


class Period(NamedTuple):
    """A stretch of triage's spot checks, in input order. A review outranks the debate."""

    checked: int
    reviewed: int
    cleared: int
    missed: int
    """Of those that triage cleared, how many were flagged after all."""
    flagged: int
    false_flags: int


class Agreement(NamedTuple):
    """How two reviewers labelled the items that both of them did, before any settlement."""

    first: str
    second: str
    shared: int
    same: int
    kappa: float | None
    """Cohen's kappa. It is undefined where both gave one label throughout."""


@dataclass(frozen=True)
class Tally:
    """One category of a run. Truth is an item's review, or else its gold label."""

    statuses: Counter[str]
    routes: Counter[str]
    confusion: Counter[tuple[str, str | None]]
    """Counts by truth and verdict. As in `debate eval`, a pending item has no verdict."""
    reviews: Counter[tuple[str, str | None]]
    """Counts by review and verdict."""
    versus: Counter[tuple[str | None, str | None]]
    """Counts by this run's verdict and the other run's."""
    reviewers: Counter[tuple[str, bool]]
    """Counts of the labels in force, by who gave them and whether the judge agrees."""
    agreements: list[Agreement]
    disagreed: int
    calibration: list[Bin]
    drift: list[Period]
    missed_harm: float | None
    """From the spot checks: about what share of all that should be flagged triage clears."""
    false_flags: float | None
    """Likewise, about what share of all the rest it flags."""
    usage: Usage


def tally(database: Database, task: Task, *, reviews_only: bool) -> Tally:
    """Sum up one category from the tables of an `Index`."""
    truth = "review" if reviews_only else TRUTH

    def counted(columns: str, condition: str = "true", table: str = "cells") -> Counter[Any]:
        found = database.execute(
            f"SELECT {columns}, {'sum(n)' if table == 'cells' else 'count(*)'} FROM {table} "
            f"WHERE task = ? AND {condition} GROUP BY {columns}",
            [task.name],
        )
        return +Counter({row[0] if len(row) == 2 else row[:-1]: row[-1] for row in found})

    bins = database.execute(
        f"SELECT sum(n), sum(confidence) / sum(n), total(n * (leaning IS {truth})) / sum(n) "
        f"FROM cells WHERE task = ? AND n AND bin NOT NULL AND leaning NOT NULL "
        f"AND {truth} NOT NULL GROUP BY bin ORDER BY bin",
        [task.name],
    )
    drift = _drift(database, task)
    missed_harm, false_flags = _triage_errors(database, task, drift)
    return Tally(
        statuses=counted("status"),
        routes=counted("coalesce(route, 'debated')", "status != 'pending'"),
        confusion=counted(f"{truth}, label", f"{truth} NOT NULL"),
        reviews=counted("review, label", "review NOT NULL"),
        versus=counted("label, other", "compared AND status != 'pending'"),
        reviewers=counted("reviewer, review IS label", "reviewer NOT NULL"),
        agreements=_agreements(counted("first, second, first_label, second_label", table="pairs")),
        disagreed=counted("disagreed")[True],
        calibration=[Bin(*each) for each in bins],
        drift=drift,
        missed_harm=missed_harm,
        false_flags=false_flags,
        usage=_usage(database, task),
    )


def _agreements(pairs: Counter[tuple[str, str, str, str]]) -> list[Agreement]:
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for (first, second, first_label, second_label), count in pairs.items():
        tables[first, second][first_label, second_label] = count
    return [_agreement(*names, table) for names, table in tables.items()]


def _agreement(first: str, second: str, table: Counter[tuple[str, str]]) -> Agreement:
    shared, same = table.total(), sum(n for (one, other), n in table.items() if one == other)
    firsts, seconds = (Counter(side) for side in zip(*table.elements(), strict=True))
    by_chance = sum(n * seconds[label] for label, n in firsts.items()) / shared
    kappa = (same - by_chance) / (shared - by_chance) if by_chance < shared else None
    return Agreement(first, second, shared, same, kappa)


def _drift(database: Database, task: Task) -> list[Period]:
    checks = "FROM entries WHERE task = ? AND route = 'checked'"
    count = database.value(f"SELECT count(*) {checks}", [task.name])
    periods = min(max(count // MIN_CHECKS_A_PERIOD, 1), MAX_PERIODS)
    found = database.execute(
        "SELECT count(*), count(review), "
        "count(*) FILTER (WHERE NOT raised), count(*) FILTER (WHERE NOT raised AND overturned), "
        "count(*) FILTER (WHERE raised), count(*) FILTER (WHERE raised AND overturned) "
        "FROM (SELECT ntile(?) OVER (ORDER BY place) AS period, review, "
        f"triage IS flagged AS raised, triage != coalesce(review, label) AS overturned {checks}) "
        "GROUP BY period ORDER BY period",
        [periods, task.name],
    )
    return [Period(*each) for each in found]


def _triage_errors(
    database: Database, task: Task, drift: list[Period]
) -> tuple[float | None, float | None]:
    """Estimate missed harm and false flags. A spot check stands for the rest of its side."""
    if not drift:
        return None, None
    checks = Period(*map(sum, zip(*drift, strict=True)))
    [(cleared, flagged, harmful, harmless)] = database.execute(
        "SELECT total(n * (triage != flagged)), total(n * (triage = flagged)), "
        "total(n * (triage IS NULL AND coalesce(review, label) = flagged)), "
        "total(n * (triage IS NULL AND coalesce(review, label) != flagged)) "
        "FROM cells WHERE task = ? AND route IS NOT 'repost'",
        [task.name],
    )
    missed = cleared * checks.missed / max(checks.cleared, 1)
    false_flags = flagged * checks.false_flags / max(checks.flagged, 1)
    harmful += missed + flagged - false_flags
    harmless += false_flags + cleared - missed
    return (
        missed / harmful if checks.cleared and harmful else None,
        false_flags / harmless if checks.flagged and harmless else None,
    )


def _usage(database: Database, task: Task) -> Usage:
    """Add up what the items cost. A sum is unknown if any of its parts is."""
    sums = ", ".join(f"iif(total(unknown_{name}), NULL, total({name}))" for name in USAGE)
    [found] = database.execute(f"SELECT {sums} FROM cells WHERE task = ?", [task.name])
    return Usage(**dict(zip(USAGE, found, strict=True)))
