"""The interface to a model."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from debate.components.base import Operational, Options
from debate.components.code_identity import source_digest
from debate.components.replicas import Pretrained, Replicable
from debate.records.calls import Reply, Request


@dataclass(frozen=True)
class Capabilities:
    """What a backend can do, and which model does it."""

    images: bool = True
    scores: bool = False
    """It always fills `Reply.scores`, from the model's full distribution."""
    prefill: bool = False
    revision: str | None = None
    """Changes when the model behind the name does. It is stored and is part of each call's key."""
    items_at_once: int | None = None
    """How many items keep it busy. None is its `concurrency`."""
    max_images: int = 1
    """How many pictures one message may have. More than that are joined into contact sheets."""
    tools: bool = False
    """It offers `Request.tools` to the model, and fills `Reply.tool_calls`."""


class Price(Options):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class Backend(Replicable):
    """A model behind one async method. Retries, limits, caching and cost are added around it."""

    kind: ClassVar[str] = "backends"
    name_key: ClassVar[str] = "provider"

    model: Pretrained[str] = ""
    images: bool | None = None
    """Whether it takes images. None leaves that to the backend."""
    concurrency: Operational[PositiveInt] = 16
    """Calls at once, in each replica if it has `replicas`."""
    requests_per_minute: Operational[PositiveFloat | None] = None
    tokens_per_minute: Operational[PositiveFloat | None] = None
    timeout: Operational[PositiveFloat | None] = 120
    """Seconds for one attempt."""
    retries: Operational[NonNegativeInt] = 10
    """If a fifth of all attempts fail, one call in 49 million runs out."""
    backoff: Operational[PositiveFloat] = 0.5
    """Seconds. The longest wait before the first retry, which doubles up to 16 times this."""
    price: Operational[Price | None] = None

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Make one attempt.

        Raise `TransientError` if another may succeed, `Refusal` if the model declined,
        `ItemError` if this request can never succeed, and `ServiceError` if none can.
        """

    async def start(self) -> Capabilities:
        """Prepare for a run, without a model call. Leave loading weights to the first call."""
        return Capabilities(revision=source_digest(type(self)))

    def list_price(self, input_tokens: int, output_tokens: int) -> float | None:
        """The service's own price in US dollars, used where config gives no `price`."""
        return None

    def secrets(self) -> list[str]:
        """Keys in use. They are removed from every error and reply."""
        return []
