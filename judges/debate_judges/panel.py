"""A judge made of other judges."""

from collections import Counter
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

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        verdicts = await settle(judge.decide(case, transcript) for judge in self.judges)
        if self.rule == "mean":
            given = [verdict.probabilities for verdict in verdicts if verdict.probabilities]
            if len(given) < len(verdicts):
                return Verdict(reason="A judge of the panel gave no probabilities to average.")
            labels = dict.fromkeys(label for each in given for label in each)
            return Verdict.from_probabilities(
                {label: fmean(each.get(label, 0) for each in given) for label in labels},
                self.threshold,
            )
        chosen = [verdict.label for verdict in verdicts if verdict.label is not None]
        # Open answers that differ only in case are one answer, in its first spelling.
        spellings = {label.casefold(): label for label in reversed(chosen)}
        votes = Counter(spellings[label.casefold()] for label in chosen)
        if not votes:
            return Verdict(reason="No judge of the panel decided.")
        shares = {label: votes[label] / votes.total() for label in case.labels or votes}
        [(leader, count)] = votes.most_common(1)
        if count >= (len(verdicts) if self.rule == "unanimous" else len(verdicts) // 2 + 1):
            return Verdict(label=leader, probabilities=shares)
        reason = f"Only {count} of {len(verdicts)} judges agree."
        return Verdict(probabilities=shares, reason=reason)
