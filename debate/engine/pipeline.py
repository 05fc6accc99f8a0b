"""One row's way through: enrichers, then for each task triage, protocol, judge and explainer."""

import math
from collections.abc import Sequence
from contextlib import nullcontext

from debate.agents.case import Case, Ledger
from debate.agents.floor import Debate, settle
from debate.backends.clusters import item_scope
from debate.components.base import backend_names
from debate.engine.cases import enrich as enrich
from debate.engine.cases import opened_case, viewed
from debate.engine.explanation import add_explanation
from debate.engine.session import Session
from debate.engine.stored_results import debate_in, earlier_result
from debate.engine.verdict import decide
from debate.errors import DebateError, ItemError, Refusal
from debate.records.items import Row
from debate.records.result import Result
from debate.records.transcript import JUDGE, Transcript
from debate.records.verdict import Verdict
from debate.store.reposts import content_key
from debate.tasks.task import Task
from debate.util.telemetry import item_span

UNJUDGED = "This debate was held with no judge."
TRIAGED = "Triage decided it, with no debate."


async def process_all(
    session: Session, row: Row, tasks: Sequence[Task] = ()
) -> tuple[dict[str, Result], str | None]:
    """Take a row through some tasks, or all. Return its results by task, and its `media_digest`."""
    with item_scope(), nullcontext() if session.dry_run else item_span(row.id) as span:
        results, media_digest = await _process(session, row, tasks or session.config.tasks)
        if span:
            span.set_attribute("debate.statuses", [result.status for result in results.values()])
        return results, media_digest


async def _process(
    session: Session, row: Row, tasks: Sequence[Task]
) -> tuple[dict[str, Result], str | None]:
    try:
        case = await opened_case(session, row)
        media_digest = case.item.media_digest
        case = await viewed(case)
    except Exception as error:
        failed = _failed(session, Result(bad_row=True), error)
        return {task.name: failed.model_copy() for task in tasks}, None
    return await _answer_once(session, row, case, tasks), media_digest


async def _answer_once(
    session: Session, row: Row, case: Case, tasks: Sequence[Task]
) -> dict[str, Result]:
    """With triage, a repost takes the results of its first copy."""
    if session.reposts is None:
        return await _answer_all(session, row, case, tasks)
    content = content_key(row, case.item)
    async with session.reposts.copies(content, row.id) as results:
        if new := [task for task in tasks if task.name not in results]:
            for name, result in (await _answer_all(session, row, case, new)).items():
                results[name], result.content = result, content
    return {task.name: results[task.name] for task in tasks}


async def _answer_all(
    session: Session, row: Row, case: Case, tasks: Sequence[Task]
) -> dict[str, Result]:
    """The tasks share one enrichment, and the first of the config's is charged for it."""
    shared, first = Result(), session.config.tasks[0]
    try:
        case = await enrich(session, case)
        shared.text = None if case.item.text == row.text else case.item.text
        shared.context = {
            name: value
            for name, value in case.item.context.items()
            if name not in row.context and name not in session.task_columns
        }
    except Exception as error:
        _failed(session, shared, error)
    cases = [
        session.narrowed(case, task, None if task is first else _unpaid_copy(case.ledger))
        for task in tasks
    ]
    answers = (_answer(session, row, each, shared.model_copy()) for each in cases)
    # Side by side, the tasks' calls on one image meet in a local model's batches and caches.
    together = len(cases) > 1 and not session.interactive
    results = await settle(answers) if together else [await answer for answer in answers]
    return {task.name: result for task, result in zip(tasks, results, strict=True)}


def _unpaid_copy(ledger: Ledger) -> Ledger:
    return Ledger(notes=[*ledger.notes], unseen=ledger.unseen)


async def _answer(session: Session, row: Row, case: Case, result: Result) -> Result:
    config, ledger = session.config, case.ledger
    if result.status == "pending":
        try:
            await _reach_verdict(session, row, case, result)
            if config.explainer:
                await add_explanation(config.explainer, case, result)
            session.crashes.clear()
        except Exception as error:
            _failed(session, result, error)
    if result.status == "failed":
        result.bad_row |= _has_damaged_picture(case)
    result.usage, result.notes = ledger.usage, tuple(sorted(ledger.notes))
    result.calls = tuple(ledger.calls)
    return result


async def _reach_verdict(session: Session, row: Row, case: Case, result: Result) -> None:
    config = session.config
    # Until it is past these checks, a failure is the row's own.
    result.bad_row = True
    if earlier := earlier_result(row, case.task):
        if earlier.undebated or config.judge is None:
            _keep(earlier, case, result)
            return
        if earlier.turns is None:
            raise ItemError(f"Its run has no finished debate for it. {_why(earlier)}")
        row = row.model_copy(update=debate_in(earlier))
        case = case.judged_before(row.probabilities)
    elif row.turns is not None and len(config.tasks) > 1:
        raise ItemError("The row's `turns` can't be the debate of several tasks. Remove them.")
    stored = None if row.turns is None else _stored(case, row)
    result.bad_row = False
    if config.triage and await _triage(session, case, result):
        return
    if row.usage:
        case.ledger.usage += row.usage
    transcript = await _debate(session, case) if stored is None else stored
    result.turns, result.debate_usage = transcript, case.ledger.usage
    if config.judge is None:
        result.take(Verdict(reason=UNJUDGED))
    else:
        await decide(config, case, transcript.visible_to(JUDGE), result)


async def _triage(session: Session, case: Case, result: Result) -> bool:
    """Whether it has decided the item."""
    triage = session.config.triage_for(case.task)
    if triage is None:
        return False
    thresholds = session.thresholds[case.task.name]
    if thresholds.reason:
        result.triage = Verdict(reason=thresholds.reason)
        return False
    if case.dry_run and not backend_names(triage.judge):
        return False
    result.triage = verdict = thresholds.verdict(case.task, await triage.score(case))
    if verdict.label is None:
        return False
    result.route = "checked" if triage.checks(case) else "triaged"
    if result.route == "triaged":
        result.take(verdict.model_copy(update={"reason": TRIAGED}))
    return result.route == "triaged"


async def _debate(session: Session, case: Case) -> Transcript:
    debate = Debate(case, session.config.debaters)
    async with session.debating:
        await debate.hold(session.config.protocol)
    for turn in debate.transcript:
        if not math.isfinite(sum((turn.probabilities or {}).values())):
            raise ItemError(f"{turn.speaker} gave probabilities that are not numbers.")
    return debate.transcript


def _stored(case: Case, row: Row) -> Transcript:
    for turn in row.turns or ():
        if turn.stance is not None and turn.stance not in case.labels:
            raise ItemError(
                f"The row's turns argue '{turn.stance}', which the task '{case.task.name}' has no "
                "label for. Use the task that they were made for, or remove `turns`."
            )
    return Transcript(row.turns or ())


def _keep(earlier: Result, case: Case, result: Result) -> None:
    """Take over a verdict as it stands."""
    if earlier.status in ("failed", "pending"):
        raise ItemError(f"It has no verdict. {_why(earlier)}")
    if earlier.label is not None and case.labels and earlier.label not in case.labels:
        raise ItemError(
            f"Its label '{earlier.label}' is not one of the task '{case.task.name}'. "
            "Name the right task with --set task=NAME."
        )
    for name in Result.model_fields.keys() - {"text", "context", "content", "version"}:
        setattr(result, name, getattr(earlier, name))
    case.ledger.usage += earlier.usage
    for note in earlier.notes:
        case.note(note)


def _has_damaged_picture(case: Case) -> bool:
    """A picture is decoded only when a model needs it, so its faults surface as the model's."""
    try:
        for image in case.item.images:
            image.load()
    except ItemError:
        return True
    return False


def _why(unfinished: Result) -> str:
    return unfinished.reason or "It is pending."


def _failed(session: Session, result: Result, error: Exception) -> Result:
    """Record an error that stops this item. One that stops the run is raised."""
    if isinstance(error, DebateError) and not isinstance(error, ItemError):
        raise error
    result.take(Verdict(reason=str(session.failure(error))))
    result.status = "refused" if isinstance(error, Refusal) else "failed"
    result.explanation = None
    return result
