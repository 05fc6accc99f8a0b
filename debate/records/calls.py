"""What goes to a backend and what comes back."""

import hashlib
import json
import math
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from debate.records.images import Image

Number = TypeVar("Number", int, float)

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 800


class Message(BaseModel):
    """One chat message. Its image, if any, comes before its text."""

    model_config = ConfigDict(frozen=True)

    role: Literal["system", "user", "assistant"] = "user"
    text: str
    image: Image | None = None


class Request(BaseModel):
    """One model call. Every field is part of its cache key."""

    model_config = ConfigDict(frozen=True)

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

    @property
    def images(self) -> list[Image]:
        return [message.image for message in self.messages if message.image]

    def estimate_input_tokens(self) -> int:
        """A rough count, for rate limits and dry runs."""
        characters = sum(len(message.text) for message in self.messages)
        return characters // CHARACTERS_PER_TOKEN + TOKENS_PER_IMAGE * len(self.images)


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
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    text: str = ""
    finish: Literal["stop", "length"] = "stop"
    scores: dict[str, float] | None = None
    """The log-probability of each of the request's `choices`. They need not sum to one."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    """Set by batched backends. Other calls are timed for them."""
    note: str | None = None
    """What the backend cut from the prompt. It is recorded in the item's result."""
    refusal: str | None = None
    """Why the model declined. Only stored replies have it: backends and agents use `Refusal`."""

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
