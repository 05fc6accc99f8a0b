"""One row's way through: enrichers, then for each task triage, protocol, judge and explainer."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

from debate.agents.case import Case, Ledger
from debate.agents.floor import Debate, settle
from debate.backends.clusters import item_scope
from debate.components.base import backend_names
from debate.engine.cases import enrich, opened_case, viewed
from debate.engine.explanation import add_explanation
from debate.engine.session import Session
from debate.engine.stored_results import BadRow, earlier_debate, earlier_result, keep
from debate.engine.verdict import decide, decide_rules, unless_unseen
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

Results = dict[str, Result]
"""An item's results, by the names of their tasks."""


async def process_all(
    session: Session, row: Row, tasks: Sequence[Task] = ()
) -> tuple[Results, str | None]:
    """Take a row through some tasks, or all. Return its results, and its `media_digest`."""
    with item_scope(), nullcontext() if session.dry_run else item_span(row.id) as span:
        results, media_digest = await _process(session, row, tasks or session.config.tasks)
        if span:
            span.set_attribute("debate_toolkit.statuses", [r.status for r in results.values()])
        return results, media_digest


async def _process(session: Session, row: Row, tasks: Sequence[Task]) -> tuple[Results, str | None]:
    try:
        case = await opened_case(session, row)
        media_digest = case.item.media_digest
        case = await viewed(case)
    except Exception as error:
        results = {task.name: Result(bad_row=True) for task in tasks}
        _fail(session, results, error)
        return results, None
    return await _answer_once(session, row, case, tasks), media_digest


async def _answer_once(session: Session, row: Row, case: Case, tasks: Sequence[Task]) -> Results:
    """With triage, a repost takes the results of its first copy."""
    if session.reposts is None:
        return await _answer_all(session, row, case, tasks)
    content = content_key(row, case.item)
    async with session.reposts.copies(content, row.id) as results:
        if new := [task for task in tasks if task.name not in results]:
            for name, result in (await _answer_all(session, row, case, new)).items():
                results[name], result.content = result, content
    return {task.name: results[task.name] for task in tasks}


async def _answer_all(session: Session, row: Row, case: Case, tasks: Sequence[Task]) -> Results:
    """Enrich the item once, then hold a debate for each task, or one for all of a policy."""
    config, results = session.config, {task.name: Result() for task in tasks}
    try:
        case = await enrich(session, case)
    except Exception as error:
        _fail(session, results, error)
    added = case.item.context.keys() - row.context.keys() - session.task_columns
    for result in results.values():
        result.text = None if case.item.text == row.text else case.item.text
        result.context = {name: text for name, text in case.item.context.items() if name in added}
        result.precedents = case.item.precedents
    if config.policy:
        await _answer(session, row, replace(case, task=config.policy), results)
        return results
    # The first of the config's tasks is charged for the enrichment.
    unpaid = Ledger(notes=case.ledger.notes, unseen=case.ledger.unseen)
    cases = [
        session.narrowed(case, task, None if task is config.tasks[0] else deepcopy(unpaid))
        for task in tasks
    ]
    answers = (_answer(session, row, c, {c.task.name: results[c.task.name]}) for c in cases)
    if len(cases) > 1 and not session.interactive:
        # Side by side, the tasks' calls on one image meet in a local model's batches and caches.
        await settle(answers)
    else:
        for answer in answers:
            await answer
    return results


async def _answer(session: Session, row: Row, case: Case, results: Results) -> None:
    """Fill the results that rest on one debate. The first of them is charged for it."""
    config, ledger, first = session.config, case.ledger, next(iter(results.values()))
    cases = {t.name: replace(case, task=t) for t in config.tasks if t.name in results}
    if first.status == "pending":
        try:
            if unsettled := {
                name: result
                for name, result in results.items()
                if not await _settle_undebated(session, row, cases[name], result)
            }:
                await _debate_and_judge(session, row, case, unsettled)
            if config.explainer:
                for name, result in results.items():
                    await add_explanation(config.explainer, cases[name], result)
            session.crashes.clear()
        except Exception as error:
            _fail(session, results, error)
    bad_row = first.status == "failed" and _has_damaged_picture(case)
    for result in results.values():
        result.notes, result.calls = tuple(sorted(ledger.notes)), tuple(ledger.calls)
        result.bad_row |= bad_row
    first.usage = ledger.usage


async def _settle_undebated(session: Session, row: Row, case: Case, result: Result) -> bool:
    """Keep an earlier verdict or let triage decide, where either applies, and say whether."""
    config, earlier = session.config, earlier_result(row, case.task)
    if earlier and (earlier.undebated or config.judge is None):
        keep(earlier, case, result)
        return True
    triage = config.triage_for(case.task)
    if triage is None:
        return False
    thresholds = session.thresholds[case.task.name]
    if thresholds.reason:
        result.triage = Verdict(reason=thresholds.reason)
        return False
    if case.dry_run and not backend_names(triage.judge):
        return False
    probabilities = await triage.score(case)
    result.triage = verdict = unless_unseen(case, thresholds.verdict(case.task, probabilities))
    if probabilities is None and triage.judge.drift:
        result.triage = Verdict(reason=triage.judge.drift, doubt="drift")
    if verdict.label is None:
        return False
    result.route = "checked" if triage.checks(case) else "triaged"
    if result.route == "triaged":
        result.take(verdict.model_copy(update={"reason": TRIAGED}))
    return result.route == "triaged"


async def _debate_and_judge(session: Session, row: Row, case: Case, results: Results) -> None:
    config, first = session.config, next(iter(results.values()))
    earlier = {name: earlier_debate(row, name, case, config) for name in results}
    if held := [each for each in earlier.values() if each]:
        case.ledger.usage = sum((each.debate_usage for each in held), case.ledger.usage)
        transcript = Transcript(held[0].turns or ())
    else:
        transcript = await _debate(session, case)
    for result in results.values():
        result.turns = transcript
    first.debate_usage = case.ledger.usage
    stored = {name: each.probabilities if each else None for name, each in earlier.items()}
    heard = transcript.visible_to(JUDGE)
    if config.judge is None:
        for result in results.values():
            result.take(Verdict(reason=UNJUDGED))
    elif config.policy:
        await decide_rules(config, case, heard, results, stored)
    else:
        await decide(config, case.judged_before(stored[case.task.name]), heard, first)


async def _debate(session: Session, case: Case) -> Transcript:
    floor = Debate(case, session.config.debaters)
    async with session.debating:
        await floor.hold(session.config.protocol)
    for turn in floor.transcript:
        if not math.isfinite(sum((turn.probabilities or {}).values())):
            raise ItemError(f"{turn.speaker} gave probabilities that are not numbers.")
    return floor.transcript


def _has_damaged_picture(case: Case) -> bool:
    """A picture is decoded only when a model needs it, so its faults surface as the model's."""
    try:
        for image in case.item.images:
            image.load()
    except ItemError:
        return True
    return False


def _fail(session: Session, results: Results, error: Exception) -> None:
    """Record an error that stops this item. One that stops the run is raised."""
    if isinstance(error, DebateError) and not isinstance(error, ItemError):
        raise error
    reason = str(session.failure(error))
    for result in results.values():
        result.take(Verdict(reason=reason))
        result.status = "refused" if isinstance(error, Refusal) else "failed"
        result.explanation = None
        result.bad_row |= isinstance(error, BadRow)
