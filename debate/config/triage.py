"""Triage: a cheap judge decides the clear cases, within limits that validation data supports."""

import math
import random
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from debate.agents.base import JudgeOption, checked_verdict
from debate.agents.case import Case
from debate.components.base import ConfigPath, Operational, Options
from debate.errors import Refusal, UsageError
from debate.inputs.options import InputOptions
from debate.records.transcript import Transcript
from debate.records.verdict import Verdict
from debate.tasks.task import Task

CONFIDENCE = 0.9


class Triage(Options):
    """The `triage` section of config."""

    judge: JudgeOption
    """Any judge that gives probabilities. It is asked with an empty transcript."""
    validation: Operational[ConfigPath]
    """A file of labelled rows, or a run with reviews. The judge must not have been fitted to it."""
    input: Operational[InputOptions | None] = None
    """How to read that file, where it differs from the run's input."""
    missed_harm: float | None = Field(default=0.05, gt=0, lt=1)
    """The share of all harmful items that it may clear. None clears nothing."""
    false_flags: float | None = Field(default=0.05, gt=0, lt=1)
    """The share of all harmless items that it may flag. None flags nothing."""
    check: float = Field(default=0.05, ge=0, le=1)
    """The share of its clear cases that are debated anyway."""
    task: str | None = None
    """The category that it is for. None is all of them."""

    async def score(self, case: Case) -> dict[str, float] | None:
        """The judge's probabilities, unless it has none that it stands by."""
        try:
            verdict = await checked_verdict(self.judge, case, Transcript())
        except Refusal:
            return None
        if verdict.probabilities and case.task.flagged not in verdict.probabilities:
            raise UsageError(
                f"The triage judge gives no probability for '{case.task.flagged}'. "
                f"Use one that was made for the task '{case.task.name}'."
            )
        return verdict.probabilities if verdict.label or verdict.too_close else None

    def checks(self, case: Case) -> bool:
        """Whether this item is in the share that is debated anyway."""
        return random.Random(f"check {case.seed} {case.item.id}").random() < self.check

    def shortfall(self, task: Task, harmful: int, harmless: int) -> str | None:
        """Why so many labels can't support the limits, if they can't."""
        wanted = [
            f"{name}: {limit:g} takes {labels_needed(limit):,} items labelled '{label}', "
            f"and there are {count:,}"
            for name, limit, count, label in (
                ("missed_harm", self.missed_harm, harmful, task.flagged),
                ("false_flags", self.false_flags, harmless, clear_label(task)),
            )
            if limit is not None and count < labels_needed(limit)
        ]
        if not wanted:
            return None
        return (
            f"Triage is off for '{task.name}', and every item is debated: {'; '.join(wanted)}. "
            "Label more validation items, or raise the limit."
        )


class Thresholds(BaseModel):
    """What the validation data supports for one task, as probabilities of the flagged label."""

    model_config = ConfigDict(frozen=True)

    harmful: int
    harmless: int
    """The distinct validation items of each kind."""
    clear_below: float | None = None
    flag_above: float | None = None
    reason: str | None = None
    """Why every item is debated."""
    scores: str | None = None
    """A hash of the validation scores."""

    def verdict(self, task: Task, probabilities: dict[str, float] | None) -> Verdict:
        """A label for a clear case. One that passes both thresholds is not clear."""
        if not probabilities:
            return Verdict(reason="The triage judge gave no probabilities.")
        score = probabilities[str(task.flagged)]
        clears = self.clear_below is not None and score < self.clear_below
        flags = self.flag_above is not None and score > self.flag_above
        label = None if clears == flags else task.flagged if flags else clear_label(task)
        return Verdict(label=label, probabilities=probabilities)


def clear_label(task: Task) -> str:
    return next(label for label in task.spellings() if label != task.flagged)


def labels_needed(limit: float) -> int:
    """Return the fewest labels on which a judge that never errs is shown to keep a limit."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-limit))


def cut_off(ranked: Sequence[float], limit: float | None) -> float | None:
    """The furthest score that few enough items rank before, with the confidence that is promised.

    `ranked` holds the scores of one class, worst first. Whatever their distribution, the share of
    the class beyond the score at index k follows Beta(k + 1, n - k), or is less if there are ties.
    Each limit rests on one class alone, so it holds however the classes are mixed in a queue.
    """
    from scipy.stats import beta

    if limit is None:
        return None
    places = range(len(ranked))
    bounds = beta.ppf(CONFIDENCE, [k + 1 for k in places], [len(ranked) - k for k in places])
    supported = int((bounds <= limit).sum())
    return ranked[supported - 1] if supported else None
