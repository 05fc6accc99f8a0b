"""Asking a judge, and holding its verdict to the task's labels and threshold."""

from dataclasses import replace

from debate.agents.base import checked_verdict
from debate.agents.case import Case, Ledger
from debate.agents.floor import settle
from debate.config.resolved import Config
from debate.records.result import Result
from debate.records.transcript import Transcript
from debate.records.verdict import Verdict
from debate.tasks.task import Task


async def decide(config: Config, case: Case, transcript: Transcript, result: Result) -> None:
    """Put the judge's verdict in the result, with the verdicts as they stood after each round."""
    verdict = await _verdict(config, case, transcript)
    result.rounds = await _by_round(config, case, transcript, verdict)
    result.take(verdict)
    if verdict.label is not None:
        result.explanation = transcript.argument_for(verdict.label)


async def _verdict(config: Config, case: Case, transcript: Transcript) -> Verdict:
    return _at_threshold(case.task, await checked_verdict(config.judge, case, transcript))


def _at_threshold(task: Task, verdict: Verdict) -> Verdict:
    """The task's threshold replaces the judge's own, but settles none of its other doubts."""
    if task.threshold is None or (verdict.label is None and not verdict.too_close):
        return verdict
    others = dict(verdict.probabilities or {})
    if not others:
        return Verdict(
            reason=f"It says {verdict.label}, with no probability to set against task.threshold."
        )
    label = task.flagged
    if others.pop(str(label), 0) < task.threshold:
        rest = [name for name in task.spellings() if name != label]
        label = max(rest, key=lambda name: others.get(name, 0))
    if label == verdict.label:
        return verdict
    return Verdict(label=label, probabilities=verdict.probabilities)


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
    earlier = await settle(_verdict(config, aside, transcript.until(n)) for n in rounds[:-1])
    return dict(zip(rounds, [*earlier, final], strict=True))
