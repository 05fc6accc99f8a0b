"""One row's way through: enrichers, protocol, judge."""

import math
from dataclasses import replace

from debate.calls import Usage
from debate.case import Case, Ledger
from debate.config import Config
from debate.errors import DebateError, ItemError, Refusal, UsageError
from debate.floor import Debate, settle
from debate.images import Image
from debate.items import Row
from debate.session import Session
from debate.transcript import JUDGE, Result, Transcript, Verdict


async def process_all(session: Session, row: Row) -> tuple[dict[str, Result], Image | None]:
    """The row's result under each task, by name, and the image that they hold for."""
    result, image = await process(session, row)
    return {session.config.task.name: result}, image


async def process(session: Session, row: Row) -> tuple[Result, Image | None]:
    """The row's result, and the image that it holds for."""
    config, result = session.config, Result()
    ledger, image = Ledger(), None
    try:
        case = session.case(row)
        ledger, image = case.ledger, case.item.image
        ledger.usage = row.usage or Usage()
        for enricher in config.enrichers:
            case = case.about(await enricher.enrich(case))
        result.text = None if case.item.text == row.text else case.item.text
        result.context = {
            name: value
            for name, value in case.item.context.items()
            if name not in row.context and name not in config.task.columns
        }
        transcript = await _debate(config, case) if row.turns is None else _stored(case, row)
        result.turns, result.debate_usage = transcript, ledger.usage
        await _decide(config, case, transcript.visible_to(JUDGE), result)
        session.crashes.clear()
    except Exception as error:
        if isinstance(error, DebateError) and not isinstance(error, ItemError):
            raise
        result.status = "refused" if isinstance(error, Refusal) else "failed"
        result.reason = str(session.failure(error))
    result.usage, result.notes = ledger.usage, tuple(sorted(ledger.notes))
    result.calls = tuple(ledger.calls)
    session.meter.item_finished(paid=ledger.paid)
    return result, image


async def _debate(config: Config, case: Case) -> Transcript:
    debate = Debate(case, config.debaters)
    await config.protocol.hold(debate)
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


async def _decide(config: Config, case: Case, transcript: Transcript, result: Result) -> None:
    verdict = await config.judge.decide(case, transcript)
    if not isinstance(verdict, Verdict):
        raise UsageError(f"{type(config.judge).__name__}.decide must return a Verdict.")
    if not math.isfinite(sum((verdict.probabilities or {}).values())):
        raise ItemError("The judge gave probabilities that are not numbers.")
    if verdict.label is not None and case.labels and verdict.label not in case.labels:
        raise ItemError(f"The judge gave '{verdict.label}', which is not one of the labels.")
    result.rounds = await _by_round(config, case, transcript, verdict)
    result.status = "undecided" if verdict.label is None else "decided"
    result.label, result.probabilities = verdict.label, verdict.probabilities
    result.reason = verdict.reason
    if verdict.label is not None:
        result.explanation = transcript.argument_for(verdict.label)


async def _by_round(
    config: Config, case: Case, transcript: Transcript, final: Verdict
) -> dict[int, Verdict]:
    """The judge's verdict after each round if asked for, or else the speakers' own majority."""
    rounds = sorted({turn.round for turn in transcript if turn.round > 0})
    if not (config.judge_each_round and rounds):
        answered = transcript.final_answers()
        return {n: transcript.until(n).vote() for n in rounds} if answered else {}
    # These calls measure the debate and are no part of its cost.
    aside = replace(case, ledger=Ledger())
    earlier = await settle(config.judge.decide(aside, transcript.until(n)) for n in rounds[:-1])
    return dict(zip(rounds, [*earlier, final], strict=True))
