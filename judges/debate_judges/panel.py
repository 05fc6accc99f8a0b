"""A judge made of other judges."""

from functools import partial
from statistics import fmean
from typing import Literal

from pydantic import Field

from debate import Case, Judge, JudgeOption, Transcript, Verdict, settle


class Panel(Judge):
    """Several judges, combined by a vote or by the mean of their probabilities."""

    judges: tuple[JudgeOption, ...] = Field(min_length=1)
    rule: Literal["majority", "unanimous", "mean"] = "majority"
    """`majority` takes more than half of the whole panel, so an undecided judge counts against."""
    threshold: float = Field(0, ge=0, le=1)
    """The mean probability that deciding takes, under the rule `mean`."""

    def sees_pictures(self, case: Case) -> bool:
        return all(judge.sees_pictures(case) for judge in self.judges)

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        verdicts = await settle(judge.decide(case, transcript) for judge in self.judges)
        if self.rule == "mean":
            for verdict in verdicts:
                if verdict.doubt in ("unseen", "drift"):
                    return Verdict(reason=verdict.reason, doubt=verdict.doubt)
                if not verdict.probabilities:
                    reason = "A judge of the panel gave no probabilities to average."
                    return Verdict(
                        reason=reason, doubt="unscored" if verdict.label else verdict.doubt
                    )
            given = [verdict.probabilities or {} for verdict in verdicts]
            labels = dict.fromkeys(label for each in given for label in each)
            return Verdict.from_probabilities(
                {label: fmean(each.get(label, 0) for each in given) for label in labels},
                self.threshold,
            )
        chosen = [(verdict.label, 1) for verdict in verdicts if verdict.label is not None]
        if not chosen:
            doubts = {verdict.doubt for verdict in verdicts}
            doubt = doubts.pop() if len(doubts) == 1 else "split"
            return Verdict(reason="No judge of the panel decided.", doubt=doubt)
        vote = Verdict.from_votes(chosen, partial(case.task.same_answer, item=case.item))
        shares = dict.fromkeys(case.labels, 0.0) | (vote.probabilities or {})
        count = round(max(shares.values()) * len(chosen))
        if count >= (len(verdicts) if self.rule == "unanimous" else len(verdicts) // 2 + 1):
            return Verdict(label=vote.label, probabilities=shares)
        reason = f"Only {count} of {len(verdicts)} judges agree."
        return Verdict(probabilities=shares, reason=reason, doubt="split")
