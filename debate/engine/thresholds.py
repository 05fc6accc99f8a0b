"""Scoring triage's validation data, and setting its thresholds."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from functools import partial

from debate.agents.case import Case
from debate.components.base import backend_names, walk
from debate.components.code_identity import code_identity
from debate.components.description import describe
from debate.config.triage import Thresholds, Triage, cut_off
from debate.engine.cases import enrich, opened_case, viewed
from debate.engine.session import Session
from debate.engine.side_session import finish_all
from debate.errors import DebateError, ItemError, Refusal, UsageError, suggest
from debate.inputs.rows import read_rows
from debate.records.calls import digest
from debate.records.items import Row
from debate.store.reposts import content_key
from debate.store.run import Run
from debate.tasks.task import Task
from debate.util.text import printable

MAX_VALIDATION_ITEMS = 100_000

log = logging.getLogger("debate")

Labelled = dict[str, tuple[Row, bool]]
"""Each distinct item by its content, and whether it is harmful."""


async def calibrate(session: Session, *, progress: bool = False) -> None:
    """Fill `session.thresholds`. A dry run only counts the labels."""
    for task in session.config.tasks:
        if triage := session.config.triage_for(task):
            found = session.thresholds[task.name] = await _fit(session, triage, task, progress)
            if found.reason:
                log.warning(printable(found.reason))


async def _fit(session: Session, triage: Triage, task: Task, progress: bool) -> Thresholds:
    labelled = await _distinct(session, triage, task)
    kinds = Counter(harmful for _, harmful in labelled.values())
    reason = triage.shortfall(task, kinds[True], kinds[False])
    if reason or session.dry_run:
        return Thresholds(harmful=kinds[True], harmless=kinds[False], reason=reason)
    scores = await _scores(session, triage, task, labelled, progress)
    if not scores:
        raise UsageError(
            "The triage judge gave no probabilities, so there is nothing to set a threshold on. "
            "Use a trained judge such as probe, or llm on a backend that scores labels."
        )
    harmful = sorted(score for key, score in scores.items() if labelled[key][1])
    harmless = sorted((s for key, s in scores.items() if not labelled[key][1]), reverse=True)
    reason = triage.shortfall(task, len(harmful), len(harmless))
    return Thresholds(
        harmful=len(harmful),
        harmless=len(harmless),
        clear_below=None if reason else cut_off(harmful, triage.missed_harm),
        flag_above=None if reason else cut_off(harmless, triage.false_flags),
        reason=reason,
        scores=digest([harmful, harmless]),
    )


async def _distinct(session: Session, triage: Triage, task: Task) -> Labelled:
    """Collect the labelled items. A repost is no new evidence, so it counts once."""
    found: Labelled = {}
    problems = []
    for row, spelling in _labels(session, triage, task):
        if (label := task.label_for(spelling)) is None:
            raise UsageError(
                f"{triage.validation} labels '{row.id}' as '{spelling}', which is no label of the "
                f"task '{task.name}'. {suggest(spelling, task.spellings())}"
            )
        try:
            item = (await opened_case(session, row)).item
        except ItemError as error:
            problems.append(f"{row.id}: {error}")
            continue
        if triage.judge.learned_from(item):
            problems.append(f"{row.id}: The triage judge was trained on it.")
        else:
            found.setdefault(content_key(row, item), (row, label == task.flagged))
        if len(found) > MAX_VALIDATION_ITEMS:
            raise UsageError(
                f"{triage.validation} is over the limit of {MAX_VALIDATION_ITEMS:,} labelled "
                "items. Give a random part of it."
            )
    if problems:
        said = f"{len(problems):,} validation rows are left out for {task.name}. {problems[0]}"
        log.warning(printable(said))
    return found


def _labels(session: Session, triage: Triage, task: Task) -> Iterator[tuple[Row, str]]:
    """The labelled rows. In a run, a review outranks the input's label."""
    try:
        if Run.is_at(triage.validation):
            run = Run(triage.validation)
            if len(run.tasks) > 1 or len(session.config.tasks) > 1:
                run = run.only(task.name)
            rows = (row for row, _ in run.labelled_records())
        else:
            read = read_rows(triage.validation, triage.input or session.config.input)
            rows = (task.with_own_gold(row) for row in read)
        for row in rows:
            if row.gold:
                yield row, row.gold
    except UsageError as error:
        raise UsageError(f"triage.validation: {error}") from None


async def _scores(
    session: Session, triage: Triage, task: Task, labelled: Labelled, progress: bool
) -> dict[str, float]:
    """Each item's probability of harm. One that has none would be debated, and so can't err."""
    scores: dict[str, float] = {}
    scorer = _scorer_key(session, triage, task)

    async def compute(case: Case) -> str:
        try:
            enriched = session.narrowed(await enrich(session, await viewed(case)), task)
        except Refusal:
            return "null"
        return json.dumps(await triage.score(enriched))

    async def work(row: Row) -> None:
        case = await opened_case(session, row)
        key = content_key(row, case.item)
        try:
            stored = await case.remember([scorer, key], partial(compute, case))
        except Exception as error:
            if isinstance(error, DebateError) and not isinstance(error, ItemError):
                raise
            raise UsageError(
                f"Triage can't score '{row.id}' of {triage.validation}. "
                f"{session.failure(error)} The scores so far are kept for the next try."
            ) from None
        if probabilities := json.loads(stored):
            scores[key] = probabilities[task.flagged]

    rows = [row for row, _ in labelled.values()]
    await finish_all(session, rows, work, progress=progress, doing="Scoring validation data")
    return scores


def _scorer_key(session: Session, triage: Triage, task: Task) -> str:
    """All that can affect a score, besides the item. The limits and the debate can't."""
    config = session.config
    agents = [triage.judge, config.enrichers]
    names = sorted({session.gateways[name].name for name in backend_names(agents) if name != ""})
    parts = [*agents, [config.backends[name] for name in names]]
    described = describe([parts, config.tasks, task.name, config.seed], identity=True)
    return digest([described, code_identity(walk(parts)), [session.revisions[n] for n in names]])
