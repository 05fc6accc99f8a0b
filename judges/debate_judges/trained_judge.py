"""What the judges that are trained have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from pydantic import Field

from debate import Batcher, Case, Example, Judge, Operational, Trainable, Transcript, Verdict

BATCH_SIZE = 64


class TrainedJudge(Trainable, Judge):
    """Gives each example a probability for each label, in batches."""

    free_options: ClassVar[frozenset[str]] = frozenset({"threshold"})

    threshold: float = Field(0, ge=0, le=1)
    """The probability that deciding takes."""
    device: Operational[str | None] = None
    """Such as `cpu`, `cuda:1` or `mps`. None is the best one here."""

    @abstractmethod
    def predict(self, examples: list[Example]) -> Sequence[dict[str, float] | Exception]:
        """An exception in an example's place fails that one alone."""

    async def example(self, case: Case, transcript: Transcript) -> Example:
        return Example(item=case.item, turns=transcript, probabilities=case.stored_probabilities)

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        self.check_task(case.task)
        example = await self.example(case, transcript)
        if case.dry_run:
            return Verdict(reason="A dry run loads no model.")
        return Verdict.from_probabilities(await self._batcher(example), self.threshold)

    async def close(self) -> None:
        await self._batcher.close()

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        return {"predict": self._batcher}

    @cached_property
    def _batcher(self) -> Batcher[Example, dict[str, float]]:
        return Batcher(self.predict, BATCH_SIZE)
