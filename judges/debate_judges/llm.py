"""The judge that is a language model."""

from itertools import groupby
from statistics import fmean
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from debate import (
    BackendName,
    Case,
    Judge,
    Message,
    Reply,
    Request,
    Transcript,
    Turn,
    Verdict,
    read_label,
    settle,
    softmax,
)

BLANK = "N/A"


class LLMJudge(Judge):
    """A language model that weighs the arguments, in both orders."""

    backend: BackendName = None
    image: bool = True
    order: Literal["both", "fixed"] = "both"
    calibrate: bool = True
    """Remove the model's lean toward a label, where its backend has the full distribution."""
    forced: bool = False
    """Don't offer `undecided` in the prompt."""
    threshold: float | None = Field(None, ge=0, le=1)
    """The probability that deciding takes. None is the task's value for this model, or 0."""
    max_tokens: PositiveInt = 256
    temperature: NonNegativeFloat = 0

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        replies = await settle(
            self._ask(case, turns, labels) for turns, labels in self._views(case, transcript)
        )
        if case.labels and case.backend(self.backend).capabilities.scores:
            scores = _mean_scores(replies)
            return Verdict.from_probabilities(softmax(scores), self.threshold or 0)
        return self._read(case, replies)

    def _views(self, case: Case, transcript: Transcript) -> list[tuple[list[Turn], list[str]]]:
        return [
            (
                arrange(transcript, case.labels, reverse=reverse),
                list(case.labels)[:: -1 if reverse else 1],
            )
            for reverse in ((False, True) if self.order == "both" else (False,))
        ]

    async def _ask(self, case: Case, turns: list[Turn], labels: list[str]) -> Reply:
        sighted = case.backend(self.backend).capabilities.images
        item = case.present(
            self.backend, evidence=self.evidence, image=self.image and (sighted or not turns)
        )
        prompt = case.render("judge", turns=turns, choices=labels, forced=self.forced)
        request = Request(
            messages=(Message(text=f"{item.text}\n{prompt}".strip(), image=item.image),),
            choices=tuple(labels) + ("undecided",) * (bool(labels) and not self.forced),
            max_tokens=self.max_tokens,
            temperature=self.temperature,
        )
        return await case.ask(self.backend, request)

    def _read(self, case: Case, replies: list[Reply]) -> Verdict:
        labels = {read_label(reply.text, case.task, case.item) for reply in replies}
        if len(labels) == 1 and None not in labels:
            return Verdict(label=labels.pop())
        return Verdict(reason="The judge could not tell.")


def _mean_scores(replies: list[Reply]) -> dict[str, float]:
    scores = [reply.scores or {} for reply in replies]
    return {
        label: fmean(each[label] for each in scores) for label in scores[0] if label != "undecided"
    }


def arrange(transcript: Transcript, labels: tuple[str, ...], *, reverse: bool) -> list[Turn]:
    def side(turn: Turn) -> tuple[int, str, str]:
        return labels.index(turn.stance) if turn.stance in labels else -1, turn.text, turn.speaker

    steps = groupby(transcript, lambda turn: (turn.round, turn.move))
    return [turn for _, turns in steps for turn in sorted(turns, key=side, reverse=reverse)]
