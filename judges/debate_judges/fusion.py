"""The small language model that reads the debate and looks at the image."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from debate import (
    Case,
    Example,
    JudgeOption,
    Learned,
    Pretrained,
    TrainingJob,
    Transcript,
    UsageError,
    most_probable,
    needs_extra,
    suggest,
)
from debate_judges.ordering import arrange
from debate_judges.schedule import Schedule
from debate_judges.trained.parts import whole_text
from debate_judges.trained_judge import Prediction, TrainedJudge
from debate_transformers.installation import check_installation

if TYPE_CHECKING:
    from debate_judges.trained.labeller import Labeller


class FusionJudge(TrainedJudge):
    """A small language model, fused with the image and trained on labelled debates."""

    free_options: ClassVar[frozenset[str]] = TrainedJudge.free_options | {"ranker"}

    model: str = "google/flan-t5-small"
    """A T5 or mT5, or an encoder such as RoBERTa."""
    vision: Pretrained[str | None] = "google/siglip-base-patch16-224"
    """A SigLIP or CLIP model. None leaves the image out."""
    attention_width: PositiveInt | None = None
    """None is half of the language model's width."""
    caption: bool = False
    """Read the item's caption after its text."""
    turns: Literal["all", "closing", "none"] = "all"
    sides: str = "all"
    """`all`, the ranker's `preferred` one, or a label."""
    order: Literal["ranked", "fixed", "reversed"] = "ranked"
    """`ranked` puts the ranker's preferred side first. `fixed` is the order of the labels."""
    ranker: JudgeOption | None = None
    """Asked where no verdict is stored. None is the judge of the debates that it trained on."""
    max_tokens: int = Field(512, ge=16)
    training: Schedule = Schedule()

    @property
    def reads_debates(self) -> bool:
        return self.turns != "none"

    @property
    def needs_verdicts(self) -> bool:
        ranked = self.sides == "preferred" or (self.sides == "all" and self.order == "ranked")
        return self.reads_debates and ranked

    def sees_pictures(self, case: Case) -> bool:
        return self.vision is not None

    def passages(self, example: Example, labels: tuple[str, ...]) -> list[str]:
        """List the item's text and then the arguments, as in ExplainHM's equations 1 and 2."""
        if self.sides not in (known := ("all", "preferred", *labels)):
            raise UsageError(f"judge.sides is '{self.sides}'. {suggest(self.sides, known)}")
        item, ranks = example.item, example.probabilities or {}
        passages = [whole_text(item)]
        if self.caption and item.image and "caption" not in item.context:
            raise UsageError(
                f"judge.caption is set, but '{item.id}' has none. Add a `caption` column, or a "
                "captioner under `enrichers`."
            )
        if self.caption:
            passages.append(item.context.get("caption", ""))
        order = labels[::-1] if self.order == "reversed" else labels
        if self.needs_verdicts and most_probable(ranks):
            order = tuple(sorted(labels, key=lambda label: -ranks.get(label, 0)))
        arguments = Transcript(turn for turn in example.turns if turn.argues)
        turns = arrange(arguments, order) if self.reads_debates else []
        if self.turns == "closing":
            last = {turn.speaker: turn for turn in turns if turn.move != "ask"}
            turns = [turn for turn in turns if last.get(turn.speaker) is turn]
        if self.sides != "all":
            side = order[0] if self.sides == "preferred" else self.sides
            turns = [turn for turn in turns if (turn.stance or turn.answer) == side]
        return passages + [f"{t.stance}: {t.text}" if t.stance else t.text for t in turns]

    async def example(self, case: Case, transcript: Transcript) -> Example:
        example = await super().example(case, transcript)
        if self.reads_debates and not transcript:
            case.note("The judge was trained on debates, and this item has none.")
        if example.probabilities or not (self.needs_verdicts and self.ranker and transcript):
            return example
        verdict = await self.ranker.decide(case, transcript)
        return example.model_copy(update={"probabilities": verdict.preference})

    def fit(self, job: TrainingJob) -> Learned:
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.labeller import train_labeller
        return train_labeller(self, job)

    def predict(self, examples: list[Example]) -> Sequence[Prediction | Exception]:
        return self.labeller.predict(examples)

    def embed(self, examples: list[Example]) -> Sequence[Any]:
        return self.labeller.embed(examples)

    @cached_property
    def labeller(self) -> "Labeller":
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.labeller import load_labeller
        return load_labeller(self)
