"""What the judges and the writer that are trained have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from debate import (
    Batcher,
    Case,
    ConfigPath,
    Example,
    Judge,
    Operational,
    Trainable,
    Transcript,
    Verdict,
)

BATCH_SIZE = 64
UNKNOWN_SCRIPT = (
    "The judge's tokenizer doesn't know this script, so it missed some of the text. "
    "Train it on a multilingual model."
)


class Prediction(NamedTuple):
    probabilities: dict[str, float]
    missed_words: bool = False
    """Whether some of the text is in a script that the model can't read."""


class TrainedModel(Trainable):
    """A component whose checkpoint runs on this machine."""

    device: Operational[str | None] = None
    """Such as `cpu`, `cuda:1` or `mps`. None is the best one here."""
    features: Operational[ConfigPath | None] = None
    """A folder of frozen features to read and add to. None reads the one beside the checkpoint."""


class TrainedJudge(TrainedModel, Judge):
    """Gives each example a probability for each label, in batches."""

    free_options: ClassVar[frozenset[str]] = frozenset({"threshold"})

    threshold: float = Field(0, ge=0, le=1)
    """The probability that deciding takes."""

    @abstractmethod
    def predict(self, examples: list[Example]) -> Sequence[Prediction | Exception]:
        """Score a batch. An exception in an example's place fails that one alone."""

    async def example(self, case: Case, transcript: Transcript) -> Example:
        return Example(item=case.item, turns=transcript, probabilities=case.stored_probabilities)

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        self.check_task(case.task)
        example = await self.example(case, transcript)
        if case.dry_run:
            return Verdict(reason="A dry run loads no model.")
        probabilities, missed_words = await self._batcher(example)
        verdict = Verdict.from_probabilities(probabilities, self.threshold)
        if not missed_words:
            return verdict
        if case.task.flagged is None or verdict.label == case.task.flagged:
            case.note(UNKNOWN_SCRIPT)
            return verdict
        # The doubt is this judge's alone. After triage, the debate may still clear the item.
        return Verdict(probabilities=probabilities, reason=UNKNOWN_SCRIPT, doubt="unseen")

    async def close(self) -> None:
        await self._batcher.close()

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return {"predict": self._batcher}

    @cached_property
    def _batcher(self) -> Batcher[Example, Prediction]:
        return Batcher(self.predict, BATCH_SIZE)
