"""Narrow yes-or-no questions, for a small judge that can't weigh a whole debate at once."""

from statistics import fmean

from pydantic import Field, PositiveFloat, ValidationError

from debate import Case, Message, Options, Request, Task, Turn, UsageError, settle, softmax

ANSWERS = ("yes", "no")


class Questionnaire(Options):
    """One entry of a task's `judge_presets`. A yes speaks for the flagged label."""

    questions: dict[str, float] = Field(min_length=1)
    """Template names, each with the model's lean toward yes in log-odds, which is subtracted."""
    scale: PositiveFloat = 1
    """Turns the mean of the answers' log-odds into those of the flagged label."""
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
        """The labels' probabilities, and any reason not to trust them."""
        prompts = {name: case.render(name, turns=turns) for name in self.questions}
        # A template is empty where it has nothing to ask about.
        asked = {name: prompt for name, prompt in prompts.items() if prompt}
        if not asked:
            return None, "There is no text and no argument to judge."
        replies = await settle(
            case.ask(backend, Request(messages=(Message(text=prompt),), choices=ANSWERS))
            for prompt in asked.values()
        )
        log_odds = fmean(
            reply.scores["yes"] - reply.scores["no"] - self.questions[name]
            for name, reply in zip(asked, replies, strict=True)
            if reply.scores
        )
        scores = {
            label: self.scale * log_odds * (label == case.task.flagged) for label in case.labels
        }
        return softmax(scores), next((reply.note for reply in replies if reply.note), None)
