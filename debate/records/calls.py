"""What goes to a backend and what comes back."""

import hashlib
import json
import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator, model_validator
from pydantic_core import from_json

from debate.records.images import Image, spread_images

Number = TypeVar("Number", int, float)

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 800


class Caller(NamedTuple):
    """Who a call is made for. It is stored with the call, and is no part of its key."""

    item: str | None = None
    speaker: str | None = None
    round: int | None = None


class ToolSpec(BaseModel):
    """A tool as a model is told of it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of an object."""


class ToolCall(BaseModel):
    """A model's request to use a tool."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it. It may be broken."""
    state: str = ""
    """What the service must get back with this call, such as a signature of its thought."""

    @property
    def parsed(self) -> dict[str, Any] | None:
        """Its arguments, or None if they are not a JSON object."""
        try:
            arguments = from_json(self.arguments.strip() or "{}")
        except ValueError:
            return None
        return arguments if isinstance(arguments, dict) else None


class Message(BaseModel):
    """One chat message. Its images, if any, come before its text."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    role: Literal["system", "user", "assistant", "tool"] = "user"
    text: str
    image: Image | None = None
    more_images: tuple[Image, ...] = ()
    """Only a backend with `Capabilities.max_images` above 1 is sent any."""
    tool_calls: tuple[ToolCall, ...] = ()
    """An assistant's calls. A `tool` message has the one call that its text answers."""
    run_prefix: int = 0
    """How many of the text's first characters every item shares. They may precede the images."""
    item_prefix: int = 0
    """How many another call about this item will share. A service may charge to cache them."""

    _spread_images = model_validator(mode="before")(staticmethod(spread_images))

    @property
    def images(self) -> tuple[Image, ...]:
        """All of its pictures, in order. `image` is the first."""
        return (self.image, *self.more_images) if self.image else ()

    def with_images(self, images: Iterable[Image]) -> Self:
        """A copy with these pictures in place of its own."""
        return self.model_copy(update=spread_images({"images": images}))


class Request(BaseModel):
    """One model call. Every field is part of its cache key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    messages: tuple[Message, ...]
    max_tokens: int = 256
    temperature: float = 0
    seed: int = 0
    """Differs for each sample, so that samples are cached apart."""
    prefill: str = ""
    """The start of the reply, for backends that can continue one. The reply omits it."""
    sentences: int | None = None
    """A backend may stop once it has written this many sentences."""
    choices: tuple[str, ...] = ()
    """The reply should be one of these. A backend that can score them fills `Reply.scores`."""
    rationale: bool = False
    """The reply should give a short `rationale` before its choice."""
    questions: tuple[str, ...] = ()
    """The reply should be a JSON object that gives each of these names one of the `choices`."""
    tools: tuple[ToolSpec, ...] = ()
    may_call: bool = True
    """False asks for words. The `tools` then only explain the calls in earlier messages."""

    @property
    def images(self) -> list[Image]:
        return [image for message in self.messages for image in message.images]

    def estimate_input_tokens(self) -> int:
        """A rough count, for rate limits and dry runs."""
        # Bytes, since other scripts take more tokens for a character.
        size = sum(len(message.text.encode(errors="replace")) for message in self.messages)
        return size // CHARACTERS_PER_TOKEN + TOKENS_PER_IMAGE * len(self.images)


class Usage(BaseModel):
    """What calls took. A count or a cost that is unknown for any call is None for the sum."""

    model_config = ConfigDict(frozen=True)

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0
    """In US dollars."""
    seconds: float = 0
    """Time in the backend. A batch's time is split among its calls."""

    @property
    def tokens(self) -> int | None:
        return _add(self.input_tokens, self.output_tokens)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=_add(self.input_tokens, other.input_tokens),
            output_tokens=_add(self.output_tokens, other.output_tokens),
            # Rounded, so that the order in which calls finish can't change the sum.
            cost=(cost := _add(self.cost, other.cost)) and round(cost, 12),
            seconds=self.seconds + other.seconds,
        )

    def times(self, factor: float) -> "Usage":
        """A projection from some items to more."""
        return Usage(
            calls=round(self.calls * factor),
            input_tokens=self.input_tokens and round(self.input_tokens * factor),
            output_tokens=self.output_tokens and round(self.output_tokens * factor),
            cost=self.cost and self.cost * factor,
            seconds=self.seconds * factor,
        )


def _add(left: Number | None, right: Number | None) -> Number | None:
    return None if left is None or right is None else left + right


class Reply(BaseModel):
    """A model's answer. What the backend can't supply stays None."""

    # A score of -inf must survive the cache.
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    text: str = ""
    finish: Literal["stop", "length"] = "stop"
    scores: dict[str, float] | None = None
    """The log-probability of each of the request's `choices`. They need not sum to one."""
    question_scores: dict[str, dict[str, float]] = {}
    """`scores` for each of the request's `questions` that has them."""
    tool_calls: tuple[ToolCall, ...] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    """All that was billed as output, thought included."""
    thought_tokens: int = 0
    """The part of `output_tokens` that was thought. It is estimated where no count is given."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """The parts of `input_tokens` that the service read from its prompt cache, and wrote to it."""
    tier: str | None = None
    """How the call was billed, if not at the usual price: `flex`, `priority` or `batch`."""
    cost: float | None = None
    seconds: float | None = None
    """Set by batched backends. Other calls are timed for them."""
    note: str | None = None
    """What the backend cut from the prompt. It is recorded in the item's result."""
    unseen: bool = False
    """Part of the prompt did not reach the model, and `note` says what."""
    refusal: str | None = None
    """Why the service declined, in a reply that it billed. Agents get it as a `Refusal`."""
    problem: str | None = None
    """Why a reply that was billed can't be used. It is counted, fails its item and isn't stored."""

    @field_validator("refusal")
    @classmethod
    def _forget_guessed_refusal(cls, refusal: str | None, info: ValidationInfo) -> str | None:
        """Format 1 stored a reply that looked like an apology as a refusal. Agents judge that."""
        guess = f"The model declined: {info.data.get('text', '').strip()}"
        return None if refusal == guess else refusal

    @property
    def probabilities(self) -> dict[str, float] | None:
        return softmax(self.scores) if self.scores else None

    @property
    def usage(self) -> Usage:
        return Usage(
            calls=1,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost=self.cost,
            seconds=self.seconds or 0,
        )


def softmax(scores: dict[str, float]) -> dict[str, float]:
    """Log scores as probabilities that sum to one."""
    highest = max(scores.values())
    weights = {label: math.exp(score - highest) for label, score in scores.items()}
    total = sum(weights.values())
    return {label: weight / total for label, weight in weights.items()}


def digest(value: object) -> str:
    """A stable key for JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
