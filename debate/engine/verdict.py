"""Asking a judge, and holding its verdict to the task's labels, threshold and scale."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from debate.agents.base import Judge, check_verdict, checked_verdict
from debate.agents.case import Case, Ledger
from debate.agents.floor import settle
from debate.config.resolved import Config
from debate.records.result import Result
from debate.records.transcript import JUDGE, Transcript
from debate.records.verdict import Verdict
from debate.tasks.rules import passage_on
from debate.tasks.task import Task

Decided = TypeVar("Decided")

UNSEEN = "Part of the item reached no model, so it can't be cleared. The notes say which."


async def decide(config: Config, case: Case, transcript: Transcript, result: Result) -> None:
    """Put the judge's verdict in the result, with the verdicts as they stood after each round."""

    async def verdict_on(case: Case, turns: Transcript) -> Verdict:
        return _held_to_task(case, await checked_verdict(_judge(config), case, turns))

    verdict, result.rounds = await _by_round(config, case, transcript, verdict_on)
    if not result.rounds and transcript.final_answers():
        result.rounds = {
            n: transcript.until(n).vote(same=case.task.same_answer) for n in _rounds(transcript)
        }
    result.take(verdict)
    if verdict.label is not None:
        result.explanation = transcript.argument_for(verdict.label) or verdict.rationale


async def decide_rules(
    config: Config,
    case: Case,
    transcript: Transcript,
    results: Mapping[str, Result],
    stored: Mapping[str, dict[str, float] | None] | None = None,
) -> None:
    """Fill a result for each of a policy's rules from its one debate.

    Args:
        config: The run's config, for its judge.
        case: The item under the policy's task. Every call goes on its ledger.
        transcript: What the judge may see of the debate.
        results: The results to fill, by the ids of their rules.
        stored: An earlier judge's probabilities for each rule.
    """
    judge = _judge(config)
    rules = [rule for rule in case.task.categories() if rule.name in results]

    async def verdicts_on(case: Case, turns: Transcript) -> dict[str, Verdict]:
        cases = [replace(case, task=r).judged_before((stored or {}).get(r.name)) for r in rules]
        together = await judge.decide_rules(replace(case, speaker=JUDGE), turns)
        if together is None:
            verdicts = await settle(checked_verdict(judge, each, turns) for each in cases)
        else:
            verdicts = [check_verdict(judge, each, together.get(each.task.name)) for each in cases]
        pairs = zip(cases, verdicts, strict=True)
        return {each.task.name: _held_to_task(each, verdict) for each, verdict in pairs}

    verdicts, rounds = await _by_round(config, case, transcript, verdicts_on)
    for rule, verdict in verdicts.items():
        result = results[rule]
        result.take(verdict)
        result.rounds = {n: each[rule] for n, each in rounds.items()}
        result.rationale = passage_on(rule, verdict.rationale or "", case.task.rules) or None
        if verdict.label is not None:
            argument = transcript.argument_for(verdict.label) or verdict.rationale or ""
            passage = passage_on(rule, argument, case.task.rules)
            broken = f'It breaks {rule} ("{case.task.rules[rule].text}"). {passage}'.strip()
            result.explanation = broken if verdict.label == case.task.flagged else passage or None


def unless_unseen(case: Case, verdict: Verdict) -> Verdict:
    """Withhold a verdict that would clear an item of which a part reached no model."""
    flagged = case.task.flagged
    if case.ledger.unseen and flagged is not None and verdict.label not in (None, flagged):
        return verdict.model_copy(update={"label": None, "reason": UNSEEN, "doubt": "unseen"})
    return verdict


def _judge(config: Config) -> Judge:
    assert config.judge is not None, "a config without a judge keeps its earlier verdicts"
    return config.judge


def _held_to_task(case: Case, verdict: Verdict) -> Verdict:
    return unless_unseen(case, _with_score(case.task, _at_threshold(case.task, verdict)))


def _at_threshold(task: Task, verdict: Verdict) -> Verdict:
    """Apply the task's threshold. It replaces the judge's own, but settles no other doubt."""
    if task.threshold is None or (verdict.label is None and not verdict.too_close):
        return verdict
    chances = verdict.probabilities
    if not chances:
        reason = f"It says {verdict.label}, with no probability to set against task.threshold."
        return verdict.model_copy(update={"label": None, "reason": reason, "doubt": "unscored"})
    label = task.flagged
    if chances.get(str(label), 0) < task.threshold:
        rest = [name for name in task.spellings() if name != label]
        label = max(rest, key=lambda name: chances.get(name, 0))
    if label == verdict.label:
        return verdict
    return verdict.model_copy(update={"label": label, "reason": None, "doubt": None})


def _with_score(task: Task, verdict: Verdict) -> Verdict:
    """Give a verdict on a scale its score, which is weighted by any probabilities."""
    weights = {k: v for k, v in (verdict.preference or {}).items() if k in task.spellings()}
    if task.scale is None or verdict.score is not None or not sum(weights.values()):
        return verdict
    if verdict.label is None and not verdict.too_close:
        return verdict
    score = sum(int(point) * weight for point, weight in weights.items()) / sum(weights.values())
    return verdict.model_copy(update={"score": score})


def _rounds(transcript: Transcript) -> list[int]:
    return sorted({turn.round for turn in transcript if turn.round > 0})


async def _by_round(
    config: Config,
    case: Case,
    transcript: Transcript,
    decided: Callable[[Case, Transcript], Awaitable[Decided]],
) -> tuple[Decided, dict[int, Decided]]:
    """Judge the whole debate, and also each round if the config asks for that."""
    final, rounds = await decided(case, transcript), _rounds(transcript)
    if not (config.judge_each_round and rounds):
        return final, {}
    # These calls measure the debate and are no part of its cost.
    aside = replace(case, ledger=Ledger(unseen=case.ledger.unseen))
    earlier = await settle(decided(aside, transcript.until(n)) for n in rounds[:-1])
    return final, dict(zip(rounds, [*earlier, final], strict=True))
