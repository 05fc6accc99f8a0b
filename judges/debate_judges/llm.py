"""The judge that is a language model."""

from statistics import fmean
from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt, field_validator

from debate import (
    BackendName,
    Case,
    Item,
    ItemError,
    Judge,
    Message,
    Reply,
    Request,
    Transcript,
    Turn,
    UsageError,
    Verdict,
    most_probable,
    read_label,
    settle,
    softmax,
    suggest,
)
from debate_judges.ordering import arrange
from debate_judges.questionnaire import Questionnaire

BLANK = "N/A"
UNDECIDED = "undecided"


class LLMJudge(Judge):
    """A language model that weighs the arguments, with its biases removed."""

    backend: BackendName = None
    image: bool = True
    order: Literal["both", "fixed"] = "both"
    """`both` asks twice, with the sides exchanged."""
    calibrate: bool = True
    """Remove its lean toward a label, where the backend has the model's full distribution."""
    forced: bool = False
    """Don't offer `undecided`, and ignore a preset's threshold."""
    threshold: float | dict[str, float] | None = None
    """The probability that deciding takes, for all labels or for each."""
    preset: bool = True
    """Use the task's questions and thresholds for this very model, if it has any."""
    max_tokens: PositiveInt = 256
    temperature: NonNegativeFloat = 0

    @field_validator("threshold")
    @classmethod
    def _check_range(cls, threshold: float | dict[str, float] | None) -> object:
        values = threshold.values() if isinstance(threshold, dict) else [threshold or 0]
        if not all(0 <= value <= 1 for value in values):
            raise ValueError("a threshold is a probability from 0 to 1, such as 0.8.")
        return threshold

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        backend = case.backend(self.backend)
        if not (case.labels and backend.capabilities.scores):
            return self._read(case, await self._ask(case, transcript, scored=False))
        # The preset's questions have no place for private evidence.
        preset = self.preset and not self.evidence
        if preset and (questionnaire := Questionnaire.of(case.task, backend.model)):
            return await self._question(case, transcript, questionnaire)
        scores = _mean_scores(case, await self._ask(case, transcript, scored=True))
        if self.calibrate:
            blank = await self._ask(*_blanked(case, transcript), scored=True, shared=True)
            lean = _mean_scores(case, blank)
            scores = {label: score - lean[label] for label, score in scores.items()}
        return _verdict(softmax(scores), self.threshold)

    async def _question(
        self, case: Case, transcript: Transcript, questionnaire: Questionnaire
    ) -> Verdict:
        turns = arrange(transcript, case.labels)
        if not turns:
            # With no arguments to tell it what the image shows, it must be able to look.
            self._present(case, turns)
        probabilities, doubt = await questionnaire.put(case, self.backend, turns)
        if probabilities is None or (doubt and not self.forced):
            return Verdict(probabilities=probabilities, reason=doubt)
        use_own = self.forced or self.threshold is not None
        return _verdict(probabilities, self.threshold if use_own else questionnaire.thresholds)

    async def _ask(
        self, case: Case, transcript: Transcript, *, scored: bool, shared: bool = False
    ) -> list[Reply]:
        """One reply for each order of the sides."""
        forced = self.forced or scored
        requests = []
        for reverse in (False, True) if self.order == "both" else (False,):
            turns = arrange(transcript, case.labels, reverse=reverse)
            labels = case.labels[::-1] if reverse else case.labels
            item = self._present(case, turns)
            prompt = case.render("judge", turns=turns, choices=labels, forced=forced)
            way_out = () if forced or not labels or UNDECIDED in labels else (UNDECIDED,)
            can_prefill = not labels and case.backend(self.backend).capabilities.prefill
            request = Request(
                messages=(Message(text=f"{item.text}\n{prompt}".strip(), image=item.image),),
                choices=labels + way_out,
                max_tokens=self.max_tokens,
                temperature=self.temperature,
                seed=case.sample_seed(0) if self.temperature else 0,
                prefill="Answer:" if can_prefill else "",
                sentences=1 if can_prefill else None,
            )
            requests.append(request)
        distinct = list(dict.fromkeys(requests))
        replies = await settle(case.ask(self.backend, r, shared=shared) for r in distinct)
        return [r.model_copy(update={"text": distinct[0].prefill + r.text}) for r in replies]

    def _present(self, case: Case, turns: list[Turn]) -> Message:
        # A text-only judge learns of the image from the arguments.
        wants_image = case.backend(self.backend).capabilities.images or not turns
        return case.present(self.backend, evidence=self.evidence, image=self.image and wants_image)

    def _read(self, case: Case, replies: list[Reply]) -> Verdict:
        """The label that the replies state, with probabilities if the service gave them."""
        stated = [read_label(reply.text, case.task, case.item) for reply in replies]
        probabilities = None
        if case.labels and all(set(case.labels) <= set(reply.scores or ()) for reply in replies):
            each = [softmax(_mean_scores(case, [reply])) for reply in replies]
            probabilities = {label: fmean(p[label] for p in each) for label in case.labels}
        if None in stated:
            said = " ".join(replies[stated.index(None)].text.split())[:200]
            return Verdict(probabilities=probabilities, reason=f"The judge gave no label: {said}")
        label = str(stated[0])
        if any(str(other).casefold() != label.casefold() for other in stated):
            reason = "The judge's answer changed with the order of the sides."
            return Verdict(probabilities=probabilities, reason=reason)
        if needed := _needed(self.threshold, label, case.labels):
            if probabilities is None:
                return Verdict(
                    reason=f"It says {label}, with no probability to set against the threshold."
                )
            if probabilities[label] < needed:
                return Verdict.from_probabilities(probabilities, needed)
        return Verdict(label=label, probabilities=probabilities)


def _mean_scores(case: Case, replies: list[Reply]) -> dict[str, float]:
    if any(set(case.labels) - set(reply.scores or ()) for reply in replies):
        raise ItemError("The judge's backend says that it scores labels, but left some out.")
    # The floor keeps a label that one order rules out from making the mean infinite.
    return {
        label: fmean(max((reply.scores or {})[label], -700) for reply in replies)
        for label in case.labels
    }


def _blanked(case: Case, transcript: Transcript) -> tuple[Case, Transcript]:
    """The same debate with nothing in it. Whatever the model still prefers is its bias."""
    item = Item(id=BLANK, text=BLANK, options=dict.fromkeys(case.item.options, BLANK))
    turns = (t.model_copy(update={"text": BLANK, "answer": None, "quotes": ()}) for t in transcript)
    return case.about(item), Transcript(turns)


def _needed(
    threshold: float | dict[str, float] | None, label: str, labels: tuple[str, ...]
) -> float:
    if not isinstance(threshold, dict):
        return threshold or 0
    for name in threshold.keys() - set(labels):
        raise UsageError(
            f"judge.threshold names '{name}', which is no label. {suggest(name, labels)}"
        )
    return threshold.get(label, 0)


def _verdict(
    probabilities: dict[str, float], threshold: float | dict[str, float] | None
) -> Verdict:
    needed = _needed(threshold, most_probable(probabilities) or "", tuple(probabilities))
    return Verdict.from_probabilities(probabilities, needed)
