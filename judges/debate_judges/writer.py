"""The small model that says who a meme attacks, and how."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from debate import (
    Batcher,
    Case,
    Cue,
    Debater,
    Example,
    Later,
    Learned,
    Pretrained,
    TrainingJob,
    Turn,
    needs_extra,
)
from debate_judges.schedule import Schedule
from debate_judges.trained_judge import BATCH_SIZE, TrainedModel
from debate_transformers.installation import check_installation

if TYPE_CHECKING:
    from debate_judges.trained.reasoner import Reason, Reasoner


class WriterSchedule(Schedule):
    """The schedule that did best on HatReD's validation split."""

    epochs: PositiveInt = 3
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    warmup: float = Field(default=0.05, ge=0, lt=1)
    average: Later[float] = Field(default=0.67, ge=0, le=1)
    dropout: bool = False
    train_embeddings: bool = False


class ReasonWriter(TrainedModel, Debater):
    """A small model, trained on reference reasons, that explains a flagged item in a sentence."""

    free_options: ClassVar[frozenset[str]] = frozenset(
        {"abstain", "beams", "samples", "max_new_tokens"}
    )

    model: str = "google/flan-t5-small"
    """A T5 or mT5, or an encoder such as RoBERTa with a `decoder`."""
    decoder: str | None = None
    """Such as RoBERTa or GPT-2."""
    vision: Pretrained[str | None] = None
    """A SigLIP or CLIP model, to fuse the image into the encoder."""
    evidence: tuple[str, ...] = ("entities", "tags")
    field_dropout: float = Field(0.15, ge=0, le=1)
    """How often training hides the caption or a column, so that it copes without them."""
    neighbours: NonNegativeInt = 3
    """The reasons of this many similar training items join the input."""
    beams: PositiveInt = 3
    samples: Later[int | None] = Field(None, ge=0, le=256)
    """It keeps the reason that agrees most with this many samples: 32, or the checkpoint's."""
    max_tokens: int = Field(256, ge=16)
    max_new_tokens: PositiveInt = 48
    abstain: bool = True
    """Give no reason below the confidence that was set on validation."""
    precision: float = Field(0.8, gt=0, le=1)
    """The share of its validation reasons that must be right at that confidence."""
    training: WriterSchedule = WriterSchedule()

    async def speak(self, case: Case, cue: Cue) -> Turn:
        level = self.trained.values["level"]
        # It has only ever seen reasons for harm.
        if case.dry_run or case.task.flagged not in (None, cue.stance):
            return cue.turn("")
        reason = await self._batcher(Example(item=case.item))
        return cue.turn("" if self.abstain and reason.confidence < level else reason.text)

    def fit(self, job: TrainingJob) -> Learned:
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.reasoning import train_reasoner
        return train_reasoner(self, job)

    async def close(self) -> None:
        await self._batcher.close()

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return {"explain": self._batcher}

    @cached_property
    def reasoner(self) -> "Reasoner":
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.reasoner import load_reasoner
        reasoner = load_reasoner(self)
        reasoner.pack()
        return reasoner

    @cached_property
    def _batcher(self) -> "Batcher[Example, Reason]":
        return Batcher(lambda examples: self.reasoner.explain(examples), BATCH_SIZE)
