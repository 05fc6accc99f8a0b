"""The judge on frozen features."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from debate import Case, Example, Learned, Pretrained, TrainingJob, needs_extra
from debate_judges.trained_judge import Prediction, TrainedJudge
from debate_transformers.installation import check_installation

if TYPE_CHECKING:
    from debate_judges.trained.drift import Reference
    from debate_judges.trained.probing import Prober


class Probe(TrainedJudge):
    """A classifier on frozen image and text features. It trains in seconds, and reads no debate."""

    encoders: Pretrained[tuple[str, ...]] = Field(("google/siglip-base-patch16-224",), min_length=1)
    """SigLIP or CLIP models. All see the image, and the first also reads the text."""
    neighbours: NonNegativeInt = 30
    """This many of the nearest training items vote beside the linear model."""
    validation_weight: NonNegativeFloat = 0
    """Above 0, it learns from the validation examples too, each counting this many times."""

    def sees_pictures(self, case: Case) -> bool:
        return True

    def fit(self, job: TrainingJob) -> Learned:
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.probing import train_prober
        return train_prober(self, job)

    def choose(self, job: TrainingJob, count: int) -> Sequence[Example]:
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.probing import choose_examples
        return choose_examples(self, job, count)

    def predict(self, examples: list[Example]) -> Sequence[Prediction | Exception]:
        return self._prober.predict(examples)

    def embed(self, examples: list[Example]) -> Sequence[Any]:
        return self._prober.embed(examples)

    @cached_property
    def reference(self) -> "Reference":
        return super().reference or self._prober.training_reference()

    @cached_property
    def _prober(self) -> "Prober":
        check_installation()
        with needs_extra("local"):
            from debate_judges.trained.probing import Prober
        return Prober(self)
