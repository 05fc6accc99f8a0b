"""The figures on a run's summary page."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from debate.records.calls import Usage
from debate.reviewing.filters import TRUTH
from debate.reviewing.index import USAGE
from debate.store.database import Database
from debate.tasks.task import Task

BINS = 10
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


@dataclass(frozen=True)
class Tally:
    """One category of a run. Truth is an item's review, or else its gold label."""

    statuses: Counter[str]
    routes: Counter[str]
    confusion: Counter[tuple[str, str | None]]
    """Counts by truth and verdict. Pending items are left out."""
    reviews: Counter[tuple[str, str | None]]
    """Counts by review and verdict."""
    versus: Counter[tuple[str | None, str | None]]
    """Counts by this run's verdict and the other run's."""
    calibration: list[Bin]
    drift: list[Period]
    missed_harm: float | None
    """From the spot checks: about what share of all that should be flagged triage clears."""
    false_flags: float | None
    """Likewise, about what share of all the rest it flags."""
    usage: Usage


def tally(database: Database, task: Task, *, reviews_only: bool) -> Tally:
    truth = "review" if reviews_only else TRUTH
    statuses: Counter[str] = Counter()
    routes: Counter[str] = Counter()
    confusion: Counter[tuple[str, str | None]] = Counter()
    reviews: Counter[tuple[str, str | None]] = Counter()
    versus: Counter[tuple[str | None, str | None]] = Counter()
    for status, route, label, right, review, compared, other, count in database.execute(
        f"SELECT status, route, label, {truth}, review, compared, other, count(*) FROM entries "
        "WHERE task = ? GROUP BY 1, 2, 3, 4, 5, 6, 7",
        [task.name],
    ):
        statuses[status] += count
        if review is not None:
            reviews[review, label] += count
        if status == "pending":
            continue
        routes[route or "debated"] += count
        if right is not None:
            confusion[right, label] += count
        if compared:
            versus[label, other] += count
    bins = database.execute(
        f"SELECT count(*), avg(confidence), avg(leaning IS {truth}) FROM entries "
        f"WHERE task = ? AND confidence >= 0 AND leaning IS NOT NULL AND {truth} IS NOT NULL "
        f"GROUP BY CAST(confidence * {BINS} - 1e-9 AS INTEGER) ORDER BY 2",
        [task.name],
    )
    calibration, drift = [Bin(*each) for each in bins], _drift(database, task)
    errors, usage = _triage_errors(database, task, drift), _usage(database, task)
    return Tally(statuses, routes, confusion, reviews, versus, calibration, drift, *errors, usage)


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
    """Each spot check stands for the items on its side that were not drawn."""
    if not drift:
        return None, None
    checks = Period(*map(sum, zip(*drift, strict=True)))
    [(cleared, flagged, harmful, harmless)] = database.execute(
        "SELECT total(triage != flagged), total(triage = flagged), "
        "total(triage IS NULL AND coalesce(review, label) = flagged), "
        "total(triage IS NULL AND coalesce(review, label) != flagged) "
        "FROM entries WHERE task = ? AND route IS NOT 'repost'",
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
    """A sum is unknown if any of its parts is."""
    sums = ", ".join(f"iif(count({name}) = count(*), total({name}), NULL)" for name in USAGE)
    [found] = database.execute(f"SELECT {sums} FROM entries WHERE task = ?", [task.name])
    return Usage(**dict(zip(USAGE, found, strict=True)))
