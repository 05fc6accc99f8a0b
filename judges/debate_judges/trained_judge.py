"""What the judges and the writer that are trained have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pydantic import Field, PrivateAttr

from debate import (
    Batcher,
    Case,
    ConfigPath,
    Example,
    ItemError,
    Judge,
    Later,
    Operational,
    Trainable,
    Transcript,
    Verdict,
    settle,
)

if TYPE_CHECKING:
    from debate_judges.trained.drift import Guard, Reference

BATCH_SIZE = 64
UNKNOWN_SCRIPT = (
    "The judge's tokenizer doesn't know this script, so it missed some of the text. "
    "Train it on a multilingual model."
)


class Prediction(NamedTuple):
    probabilities: dict[str, float]
    missed_words: bool = False
    """Whether some of the text is in a script that the model can't read."""
    never_learned: str | None = None
    """`pictures` or `text`, where the item has that and no training example did."""

    @property
    def unseen(self) -> str | None:
        """Why part of the item had no say in the probabilities, if so."""
        if self.never_learned:
            return (
                f"The judge was trained with no {self.never_learned}, so it missed part of the "
                f"item. Train it on items that have {self.never_learned}."
            )
        return UNKNOWN_SCRIPT if self.missed_words else None


class TrainedModel(Trainable):
    """A component whose checkpoint runs on this machine."""

    device: Operational[str | None] = None
    """Such as `cpu`, `cuda:1` or `mps`. None is the best one here."""
    features: Operational[ConfigPath | None] = None
    """A folder of frozen features to read and add to. None reads the one beside the checkpoint."""


class TrainedJudge(TrainedModel, Judge):
    """Gives each example a probability for each label, in batches."""

    free_options: ClassVar[frozenset[str]] = frozenset({"threshold", "drift_guard"})

    threshold: float = Field(0, ge=0, le=1)
    """The probability that deciding takes."""
    drift_guard: Later[bool] = True
    """Stop deciding while the items are unlike those that it was validated on."""

    _guard: "Guard | None" = PrivateAttr(None)

    @abstractmethod
    def predict(self, examples: list[Example]) -> Sequence[Prediction | Exception]:
        """Score a batch. An exception in an example's place fails that one alone."""

    @abstractmethod
    def embed(self, examples: list[Example]) -> Sequence[Any]:
        """Give each example the vector by which drift is measured, or an exception."""

    @cached_property
    def reference(self) -> "Reference | None":
        """What it was validated on. The first release's checkpoints don't record that."""
        from debate_judges.trained.drift import Reference

        stored = self.trained.values.get("reference")
        return Reference(**stored) if stored else None

    @property
    def guards_drift(self) -> bool:
        return self.drift_guard and self.reference is not None

    @property
    def drift(self) -> str | None:
        return self._guard.drift if self._guard else None

    async def survey(self, sample: Sequence[Case] | None) -> None:
        from debate_judges.trained.drift import Guard

        assert self.reference
        self._guard = Guard(self.reference, moving=sample is None)
        if sample is not None:
            vectors = await settle(self._vector(case) for case in sample)
            self._guard.test_sample([vector for vector in vectors if vector is not None])

    async def _vector(self, case: Case) -> Any:
        with suppress(ItemError):  # Deciding the item will name its fault.
            return await self._embedder(Example(item=case.item))
        return None

    async def example(self, case: Case, transcript: Transcript) -> Example:
        return Example(item=case.item, turns=transcript, probabilities=case.stored_probabilities)

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        self.check_task(case.task)
        example = await self.example(case, transcript)
        if case.dry_run:
            return Verdict(reason="A dry run loads no model.")
        if self._guard and self._guard.moving and (vector := await self._vector(case)) is not None:
            self._guard.observe(vector)
        drift = self.drift
        prediction = await self._batcher(example)
        probabilities, unseen = prediction.probabilities, prediction.unseen
        if drift:
            return Verdict(probabilities=probabilities, reason=drift, doubt="drift")
        verdict = Verdict.from_probabilities(probabilities, self.threshold)
        if not unseen:
            return verdict
        if case.task.flagged is None or verdict.label == case.task.flagged:
            case.note(unseen)
            return verdict
        # The doubt is this judge's alone. After triage, the debate may still clear the item.
        return Verdict(probabilities=probabilities, reason=unseen, doubt="unseen")

    async def close(self) -> None:
        self._guard = None
        await self._batcher.close()
        await self._embedder.close()

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return {"predict": self._batcher, "embed": self._embedder}

    @cached_property
    def _batcher(self) -> Batcher[Example, Prediction]:
        return Batcher(self.predict, BATCH_SIZE)

    @cached_property
    def _embedder(self) -> Batcher[Example, Any]:
        return Batcher(self.embed, BATCH_SIZE)
