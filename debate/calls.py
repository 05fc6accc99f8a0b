"""What goes to a backend and what comes back."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from debate.images import Image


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
            cost=_add(self.cost, other.cost),
            seconds=self.seconds + other.seconds,
        )


def _add(left: float | None, right: float | None) -> Any:
    return None if left is None or right is None else left + right


class Reply(BaseModel):
    """A model's answer. What the backend can't supply stays None."""

    model_config = ConfigDict(frozen=True)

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

    @property
    def usage(self) -> Usage:
        return Usage(
            calls=1,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost=self.cost,
            seconds=self.seconds or 0,
        )


def digest(value: object) -> str:
    """A stable key for JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
