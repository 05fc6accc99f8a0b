"""The interface to a model."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from debate.backends.batch_service import BatchService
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
    quantization: str | None = None
    """How the weights are compressed, such as `Q4_K_M`. The run records it."""
    context: int | None = None
    """The most tokens of a prompt that it reads well, where that is known."""


class CachePrefix(NamedTuple):
    """The start of a prompt that a service caches. A later call with the same key reads it."""

    key: str
    tokens: int
    message: int | None
    """The index of the message whose `item_prefix` ends it. None is the run's prefix."""


class Rates(NamedTuple):
    """What a service charges beside its usual price, as multiples of that price."""

    cache_read: float = 1
    cache_write: float = 1.25
    tier: float = 1


TIER_RATES = {"flex": 0.5, "batch": 0.5, "priority": 2.0}


class Price(Options):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    """For input that the service reads from its prompt cache, or writes there."""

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
        """Make one attempt to get the model's reply.

        Args:
            request: The messages, and how to answer them. It has images, a prefill or tools only
                if the `Capabilities` from `start` allow them.

        Returns:
            The reply. Counts and scores that the model doesn't give stay None.

        Raises:
            TransientError: Another attempt may succeed.
            Refusal: The service declined.
            ItemError: This request can never succeed.
            ServiceError: No request can succeed.

        Examples:
            >>> import asyncio, debate
            >>> class Shouter(debate.Backend):
            ...     async def complete(self, request):
            ...         return debate.Reply(text=request.messages[-1].text.upper())
            >>> request = debate.Request(messages=[debate.Message(text="hello")])
            >>> asyncio.run(Shouter().complete(request)).text
            'HELLO'
        """

    async def start(self) -> Capabilities:
        """Prepare for a run, without a model call. Leave loading weights to the first call."""
        return Capabilities(revision=source_digest(type(self)))

    def list_price(self, input_tokens: int, output_tokens: int) -> float | None:
        """The service's own price in US dollars, used where config gives no `price`."""
        return None

    def rates(self, tier: str | None) -> Rates:
        """What the service charges for its prompt cache, and for a tier."""
        return Rates(tier=TIER_RATES.get(tier or "", 1))

    def cost_of(self, reply: Reply) -> float | None:
        """What a reply is billed, in US dollars. It is None if the price or a count is unknown."""
        if reply.cost is not None and self.price is None:
            return reply.cost
        price = self.price.of if self.price else self.list_price
        if reply.input_tokens is None or reply.output_tokens is None:
            return 0 if price(1, 1) == 0 else None
        usual = price(reply.input_tokens, reply.output_tokens)
        if not (usual and (reply.tier or reply.cache_read_tokens or reply.cache_write_tokens)):
            return usual
        rates = self.rates(reply.tier)
        # The price of a token may depend on the length of the prompt.
        one = (price(reply.input_tokens, 0) or 0) / max(reply.input_tokens, 1)
        read, write = one * rates.cache_read, one * rates.cache_write
        if self.price and self.price.cache_read is not None:
            read = self.price.cache_read / 1e6
        if self.price and self.price.cache_write is not None:
            write = self.price.cache_write / 1e6
        cached = reply.cache_read_tokens * (read - one) + reply.cache_write_tokens * (write - one)
        return (usual + cached) * rates.tier

    def count_input(self, request: Request) -> int:
        """An estimate of the request's input tokens."""
        return request.estimate_input_tokens()

    def max_output(self, request: Request) -> int:
        """The most output tokens that the request may be billed for, thought included."""
        return request.max_tokens

    def cache_prefixes(self, request: Request) -> list[CachePrefix]:
        """The starts of the request that the service will cache, shortest first."""
        return []

    def report(self) -> str | None:
        """Say in a sentence how the calls were run, once they have been. The run shows it."""
        return None

    def tier_for(self, request: Request) -> str | None:
        """The `Reply.tier` that config asks for. A run defers the calls whose tier is `batch`."""
        return None

    def cheaper_tiers(self, request: Request) -> tuple[str, ...]:
        """The tiers that config could ask for. A dry run shows their prices."""
        return ()

    def batch_service(self) -> BatchService | None:
        """A new client of the provider's batches, if it has any."""
        return None

    def learned(self) -> dict[str, Any]:
        """What its calls have shown of the service, as JSON data. A run with batches stores it."""
        return {}

    def learn(self, learned: Mapping[str, Any]) -> None:
        """Take in what `learned` gave in an earlier process."""

    def secrets(self) -> list[str]:
        """Keys in use. They are removed from every error and reply."""
        return []
