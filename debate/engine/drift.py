"""Showing trained judges what they are about to judge, so that they can say if it is unfamiliar."""

import heapq
from pathlib import PurePath

from debate.agents.base import Judge
from debate.agents.case import Case
from debate.components.base import walk
from debate.engine.cases import prepared_case
from debate.engine.scheduler import for_each
from debate.engine.session import Session
from debate.errors import DebateError, ItemError
from debate.records.calls import digest
from debate.records.items import Row
from debate.store.writer import Store

SURVEYED_ITEMS = 64


async def survey_input(session: Session, store: Store) -> None:
    """Test a seeded sample of the input before its first verdict, whatever the rows' order."""
    if not (judges := _guarded(session)):
        return
    cases: dict[str, Case] = {}

    def key(row: Row) -> str:
        names = [PurePath(image).parts[-2:] for image in row.images]
        return digest([session.config.seed, row.text, names])

    async def prepare(row: Row) -> None:
        try:
            cases[key(row)] = await prepared_case(session, row)
        except Exception as error:
            # The row meets its own fault again when its turn comes.
            if isinstance(error, DebateError) and not isinstance(error, ItemError):
                raise

    drawn = set(heapq.nsmallest(SURVEYED_ITEMS, set(map(key, store.chosen_rows()))))
    rows = {name: row for row in store.chosen_rows() if (name := key(row)) in drawn}
    await for_each(session, rows.values(), prepare)
    for judge in judges:
        await judge.survey([cases[name] for name in sorted(cases)])
    record_drift(session, store)


async def watch_stream(session: Session) -> None:
    """Have the judges test a moving window of the items that they decide."""
    for judge in _guarded(session):
        await judge.survey(None)


def drift_in(session: Session) -> str | None:
    """Say why a judge has stopped deciding, if one has."""
    return next(filter(None, (judge.drift for judge in _guarded(session))), None)


def record_drift(session: Session, store: Store) -> None:
    """Keep the present state in the run, for its summary page."""
    if _guarded(session) and (drift := drift_in(session)) != store.database.meta("drift"):
        store.database.set_meta({"drift": drift})


def _guarded(session: Session) -> list[Judge]:
    config = session.config
    held = walk([config.judge, [triage.judge for triage in config.triage]])
    return [each for each in held if isinstance(each, Judge) and each.guards_drift]
