"""Narrow yes-or-no questions, for a small judge that can't weigh a whole debate at once."""

from statistics import fmean

from pydantic import PositiveFloat, ValidationError

from debate import Case, Message, Options, Request, Task, Turn, UsageError, settle, softmax
from debate_judges.pieces import count_tokens, item_pieces

MAX_WHOLE_TOKENS = 80
PIECE_TOKENS = 64
"""A small model overlooks one harmful sentence in a longer text, even one that fits its window."""


class Questionnaire(Options):
    """One entry of a task's `judge_presets`.

    The templates `judge.item` and `judge.turn` each ask a question whose yes speaks for the flagged
    label. Every turn is asked about alone, so no order can matter.
    """

    item_lean: float = 0
    """The model's usual log-odds of yes, which are subtracted."""
    turn_lean: dict[str, float] = {}
    """The same for a turn of each stance. Other turns get the mean."""
    scale: PositiveFloat = 1
    thresholds: dict[str, float] = {}

    @classmethod
    def of(cls, task: Task, model: str) -> "Questionnaire | None":
        if model not in task.judge_presets:
            return None
        if task.flagged is None or len(task.spellings()) != 2:
            raise UsageError("judge_presets needs a task with two labels, one of them flagged.")
        try:
            return cls.model_validate(task.judge_presets[model])
        except ValidationError as error:
            raise UsageError(f"The task's judge_presets for {model} are wrong: {error}") from None

    async def put(
        self, case: Case, backend: str | None, turns: list[Turn]
    ) -> tuple[dict[str, float] | None, str | None]:
        """Return the labels' probabilities, and the backend's note on any text that it lost."""
        doubts = []

        async def ask(prompt: str, lean: float) -> float:
            request = Request(messages=(Message(text=prompt),), choices=("yes", "no"))
            reply = await case.ask(backend, request)
            doubts.append(reply.note)
            scores = reply.scores or {}
            return scores["yes"] - scores["no"] - lean

        async def answers(questions: list[tuple[str, float]]) -> list[float]:
            # A template is empty where it has nothing to ask about.
            return await settle(ask(prompt, lean) for prompt, lean in questions if prompt)

        size = count_tokens(" ".join([case.item.text, *case.item.context.values()]))
        pieces = item_pieces(case.item, PIECE_TOKENS) if size > MAX_WHOLE_TOKENS else [case.item]
        about_item = [(case.about(piece).render("judge.item"), self.item_lean) for piece in pieces]
        about_turns = [(case.render("judge.turn", turn=t), self._lean(t)) for t in turns]
        of_item, of_turns = await settle(map(answers, (about_item, about_turns)))
        halves = ([max(of_item)] if of_item else []) + ([fmean(of_turns)] if of_turns else [])
        if not halves:
            return None, None
        log_odds = self.scale * fmean(halves)
        scores = {label: log_odds * (label == case.task.flagged) for label in case.labels}
        return softmax(scores), next(filter(None, doubts), None)

    def _lean(self, turn: Turn) -> float:
        return self.turn_lean.get(turn.stance or "", fmean(self.turn_lean.values() or [0]))
