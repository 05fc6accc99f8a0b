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
    Later,
    Message,
    Reply,
    Request,
    Transcript,
    Turn,
    Verdict,
    ask_for_answer,
    ask_for_answers,
    most_probable,
    settle,
    softmax,
)
from debate_judges.ordering import Order, orders
from debate_judges.pieces import count_tokens, item_pieces, most_harmful
from debate_judges.questionnaire import Questionnaire
from debate_judges.stated import Threshold, agreed_verdict, likeliest

BLANK = "N/A"
UNDECIDED = "undecided"
TOKENS_A_RULE = 16


class LLMJudge(Judge):
    """A language model that weighs the arguments, with its biases removed."""

    backend: BackendName = None
    image: bool = True
    order: Literal["both", "fixed"] = "both"
    """`both` asks twice, with the sides exchanged."""
    calibrate: bool | Literal["auto"] = "auto"
    """Subtract what it prefers for a blank item. `auto` does so only where that must be a bias."""
    forced: bool = False
    """Don't offer `undecided`, and ignore a preset's threshold."""
    threshold: Threshold = None
    """The probability that deciding takes, for all labels or for each."""
    preset: bool = True
    """Use the task's questions and thresholds for this very model, if it has any."""
    rationale: Later[bool] = False
    """Give a short rationale before the label. It is stored with the verdict."""
    max_tokens: PositiveInt = 256
    temperature: NonNegativeFloat = 0

    @field_validator("threshold")
    @classmethod
    def _check_range(cls, threshold: Threshold) -> object:
        values = threshold.values() if isinstance(threshold, dict) else [threshold or 0]
        if not all(0 <= value <= 1 for value in values):
            raise ValueError("a threshold is a probability from 0 to 1, such as 0.8.")
        return threshold

    def sees_pictures(self, case: Case) -> bool:
        takes_images = case.backend(self.backend).capabilities.images
        return self.image and takes_images and self._questionnaire(case) is None

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        if questionnaire := self._questionnaire(case):
            return await self._question(case, transcript, questionnaire)
        pieces = self._pieces(case, transcript)
        if len(pieces) == 1:
            return await self._decide_piece(case, transcript)
        verdicts = await settle(self._decide_piece(case.about(p), transcript) for p in pieces)
        return most_harmful(verdicts, case.task)

    async def decide_rules(self, case: Case, transcript: Transcript) -> dict[str, Verdict] | None:
        if self._scores_labels(case) or len(self._pieces(case, transcript)) > 1:
            return None
        requests = self._requests(case, transcript)
        answers = await settle(ask_for_answers(case, self.backend, r) for r, _ in requests)
        return {
            rule: agreed_verdict(case, [each[rule] for each in answers], self.threshold)
            for rule in case.task.rules
        }

    def _scores_labels(self, case: Case) -> bool:
        return bool(case.labels) and case.backend(self.backend).capabilities.scores

    def _questionnaire(self, case: Case) -> Questionnaire | None:
        # A preset's questions have no place for private evidence or a rationale.
        if self.preset and self._scores_labels(case) and not (self.evidence or self.rationale):
            return Questionnaire.of(case.task, case.backend(self.backend).model)
        return None

    def _pieces(self, case: Case, transcript: Transcript) -> list[Item]:
        """Cut the item's text to fit the model's window, beside the rest of the prompt."""
        window = case.backend(self.backend).capabilities.context
        if window is None or case.task.flagged is None:
            return [case.item]
        empty = case.about(case.item.model_copy(update={"text": BLANK, "context": {}}))
        prompt = self._prompt(empty, list(transcript), case.labels)
        rest = count_tokens(f"{empty.render('item')} {empty.precedents_text()} {prompt}")
        return item_pieces(case.item, max(window - rest, window // 4))

    async def _decide_piece(self, case: Case, transcript: Transcript) -> Verdict:
        if self._scores_labels(case):
            return await self._score(case, transcript)
        requests = self._requests(case, transcript)
        answers = await settle(ask_for_answer(case, self.backend, r) for r, _ in requests)
        restored = [o.restore(answer) for (_, o), answer in zip(requests, answers, strict=True)]
        return agreed_verdict(case, restored, self.threshold)

    async def _score(self, case: Case, transcript: Transcript) -> Verdict:
        """Decide from the model's own probability for each label."""
        scores, rationale = await self._mean_scores(case, transcript)
        has_letters = case.task.labels == "options" and not case.task.pairwise
        may_help = (has_letters or case.task.flagged) and not self.rationale
        if self.calibrate is True or (self.calibrate and may_help):
            lean, _ = await self._mean_scores(*_blanked(case, transcript), blank=True)
            # To call a blank item harmless is right. To flag it, or to favour a letter, is a bias.
            if self.calibrate is True or has_letters or most_probable(lean) == case.task.flagged:
                scores = {label: score - lean[label] for label, score in scores.items()}
        verdict = likeliest(softmax(scores), self.threshold)
        return verdict.model_copy(update={"rationale": rationale})

    async def _mean_scores(
        self, case: Case, transcript: Transcript, *, blank: bool = False
    ) -> tuple[dict[str, float], str | None]:
        """Return each label's log-probability over the orders, and the first one's rationale."""

        async def ask(request: Request, order: Order) -> tuple[dict[str, float], str | None]:
            if request.rationale and not blank:
                _, reply, _, rationale = await ask_for_answer(case, self.backend, request)
            else:
                request = request.model_copy(update={"rationale": False})
                reply, rationale = await case.ask(self.backend, request, shared=blank), None
            return order.restore_scores(_all_scores(case, reply)), rationale

        each = await settle(ask(*pair) for pair in self._requests(case, transcript))
        means = {label: fmean(scores[label] for scores, _ in each) for label in case.labels}
        return means, each[0][1]

    async def _question(
        self, case: Case, transcript: Transcript, questionnaire: Questionnaire
    ) -> Verdict:
        turns = [turn for turn in transcript if turn.argues]
        if not turns:
            # With no arguments to tell it what the image shows, it must be able to look.
            self._present(case, list(transcript), "")
        probabilities, unread = await questionnaire.put(case, self.backend, turns)
        if probabilities is None:
            return Verdict(reason="There is no text and no argument to judge.", doubt="unsure")
        if unread and not self.forced:
            return Verdict(probabilities=probabilities, reason=unread, doubt="unseen")
        use_own = self.forced or self.threshold is not None
        return likeliest(probabilities, self.threshold if use_own else questionnaire.thresholds)

    def _requests(self, case: Case, transcript: Transcript) -> list[tuple[Request, Order]]:
        """Make a request for each order of the sides. Two that are the same count once."""
        offers_doubt = case.labels and not (self._is_forced(case) or UNDECIDED in case.labels)
        can_prefill = case.backend(self.backend).capabilities.prefill
        prefill = "Answer:" if can_prefill and not (case.labels or self.rationale) else ""
        requests: list[tuple[Request, Order]] = []
        for order in orders(case, transcript, both=self.order == "both"):
            shown = case.about(order.item)
            prompt = self._prompt(shown, order.turns, order.labels)
            request = Request(
                messages=(self._present(shown, order.turns, prompt),),
                choices=(*order.labels, UNDECIDED) if offers_doubt else order.labels,
                rationale=self.rationale,
                questions=tuple(case.task.rules),
                max_tokens=self.max_tokens + TOKENS_A_RULE * len(case.task.rules),
                temperature=self.temperature,
                seed=case.sample_seed(0) if self.temperature else 0,
                prefill=prefill,
                sentences=1 if prefill else None,
            )
            if order.exchanged or not requests or request != requests[0][0]:
                requests.append((request, order))
        return requests

    def _is_forced(self, case: Case) -> bool:
        return self.forced or self._scores_labels(case)

    def _prompt(self, case: Case, turns: list[Turn], labels: tuple[str, ...]) -> str:
        forced = self._is_forced(case)
        return case.render(
            "judge", turns=turns, choices=labels, forced=forced, rationale=self.rationale
        )

    def _present(self, case: Case, turns: list[Turn], prompt: str) -> Message:
        # A text-only judge learns of the image from the arguments.
        wants_image = case.backend(self.backend).capabilities.images or not turns
        image = self.image and wants_image
        return case.present(self.backend, evidence=self.evidence, image=image, then=prompt)


def _all_scores(case: Case, reply: Reply) -> dict[str, float]:
    if reply.scores is None or set(case.labels) - set(reply.scores):
        raise ItemError("The judge's backend says that it scores labels, but left some out.")
    # The floor keeps a label that one order rules out from making the mean infinite.
    return {label: max(reply.scores[label], -700) for label in case.labels}


def _blanked(case: Case, transcript: Transcript) -> tuple[Case, Transcript]:
    """Return the same debate with nothing in it."""
    item = Item(id=BLANK, text=BLANK, options=dict.fromkeys(case.item.options, BLANK))
    turns = (t.model_copy(update={"text": BLANK, "answer": None, "quotes": ()}) for t in transcript)
    return case.about(item), Transcript(turns)
