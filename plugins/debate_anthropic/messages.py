"""Conversations and replies in the format of the Messages API."""

import base64
import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from debate import Image, Message, Reply, ServiceBackend, ToolCall

BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
# The API rejects a message with no content.
SILENCE = {"type": "text", "text": "..."}


def conversation(messages: Sequence[Message], max_side: int, *, cache: bool) -> dict[str, Any]:
    """The fields `messages` and `system`. `cache` sets a breakpoint at each shared prefix."""
    system: list[dict[str, Any]] = []
    turns: list[dict[str, Any]] = []
    for message in messages:
        blocks = _blocks(message, max_side, cache)
        role = "assistant" if message.role == "assistant" else "user"
        if message.role == "system":
            system += blocks
        elif turns and turns[-1]["role"] == role:
            # The results of one turn's tool calls belong in one message.
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks or [SILENCE]})
    return {"messages": turns} | ({"system": system} if system else {})


def _blocks(message: Message, max_side: int, cache: bool) -> list[dict[str, Any]]:
    if message.role == "tool":
        answered = {"tool_use_id": message.tool_calls[0].id, "content": message.text}
        mark = BREAKPOINT if cache and message.item_prefix else {}
        return [{"type": "tool_result"} | answered | mark]
    said = [
        _block(content, max_side) | (BREAKPOINT if cache and cached else {})
        for content, cached in ServiceBackend.parts(message)
    ]
    thoughts = [block for call in message.tool_calls for block in json.loads(call.state or "[]")]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed or {}}
        for call in message.tool_calls
    ]
    return [*thoughts, *said, *calls]


def _block(content: str | Image, max_side: int) -> dict[str, Any]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    return {"type": "image", "source": _source(content, max_side)}


# Each speaker and the judge send the same image, moments apart.
@lru_cache(maxsize=128)
def _source(image: Image, max_side: int) -> dict[str, str]:
    data, media_type = image.encode(max_side)
    return {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}


class Block(BaseModel):
    """A part of a reply. A thought keeps all its fields, since it must go back unchanged."""

    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class OutputDetails(BaseModel):
    thinking_tokens: NonNegativeInt = 0


class Counts(BaseModel):
    input_tokens: NonNegativeInt | None = None
    """It leaves out the tokens that were read from the cache or written to it."""
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    output_tokens_details: OutputDetails | None = None


class StopDetails(BaseModel):
    explanation: str | None = None


class Answer(BaseModel):
    """The parts of a message from the API that are used."""

    content: list[Block]
    stop_reason: str | None = None
    stop_details: StopDetails | None = None
    usage: Counts = Counts()

    @property
    def thoughts(self) -> list[dict[str, Any]]:
        blocks = (block for block in self.content if block.type.endswith("thinking"))
        return [block.model_dump(exclude_unset=True) for block in blocks]

    def reply(self) -> Reply:
        usage, why = self.usage, self.stop_details and self.stop_details.explanation
        read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
        thoughts = json.dumps(self.thoughts) if self.thoughts else ""
        calls = [
            ToolCall(
                id=b.id, name=b.name, arguments=json.dumps(b.input), state="" if n else thoughts
            )
            for n, b in enumerate(block for block in self.content if block.type == "tool_use")
        ]
        return Reply(
            text="".join(block.text for block in self.content if block.type == "text"),
            tool_calls=tuple(calls),
            refusal=f"The model declined: {why}" if why and self.stop_reason == "refusal" else None,
            input_tokens=None
            if usage.input_tokens is None
            else usage.input_tokens + read + written,
            output_tokens=usage.output_tokens,
            thought_tokens=(usage.output_tokens_details or OutputDetails()).thinking_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
