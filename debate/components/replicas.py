"""The `replicas` option, and the components that may have it."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from debate.components.base import Component, Operational, Options
from debate.components.batcher import Batcher

T = TypeVar("T")

MAX_REPLICAS = 1024

Pretrained = Annotated[T, "pretrained"]
"""Marks an option that names models on a hub or in folders. Folders are sent to replicas."""


class Replicas(Options):
    """Copies of a component's local work, each in a process of its own. A number is the `count`."""

    count: int = Field(1, ge=1, le=MAX_REPLICAS, strict=True)
    cpus: NonNegativeFloat | None = None
    """For each. None is an equal share of this machine, or 1 on a cluster."""
    gpus: NonNegativeFloat = 0
    """For each. With a fraction, several share one GPU."""
    address: str | None = None
    """A running cluster. None is the address of the other replicas, or else this machine."""
    wait: PositiveFloat = 300
    """Seconds that the cluster may take to find room."""
    cluster: str = "ray"
    """The plugin that runs them."""

    @model_validator(mode="before")
    @classmethod
    def _allow_a_number(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"count": given}

    @field_validator("cpus", "gpus")
    @classmethod
    def _check_amount(cls, amount: float | None) -> float | None:
        if amount and (amount < 0.001 or (amount > 1 and amount % 1)):
            raise ValueError("Give a whole number, or a fraction from 0.001 to 1.")
        return amount


class Replicable(Component):
    """A backend, enricher, judge or debater: what may do local model work."""

    # Never stored, so that a run's folder or a checkpoint can't say where data is sent.
    replicas: Operational[Replicas | None] = Field(default=None, exclude=True)

    def batchers(self) -> dict[str, Batcher[Any, Any]]:
        """Its local work, by name. By default, the batchers in its private attributes."""
        private = self.__pydantic_private__ or {}
        return {name: value for name, value in private.items() if isinstance(value, Batcher)}
