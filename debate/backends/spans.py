"""A model call as a span, in the names of OpenTelemetry's GenAI conventions."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from debate.backends.base import Backend
from debate.components.registry import name_of
from debate.records.calls import Caller, Message, Reply, Request, ToolCall
from debate.util.telemetry import is_tracing, span, wants_content, without_none


@contextmanager
def call_span(
    backend: Backend, request: Request, caller: Caller
) -> Iterator[Callable[[Reply], None]]:
    """Trace one call, with its retries. The block passes the reply to the function that it gets."""
    if not is_tracing():
        yield lambda reply: None
        return
    address = urlsplit(getattr(backend, "base_url", None) or "")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": name_of(backend).rpartition(":")[2],
        "gen_ai.request.model": backend.model or None,
        "gen_ai.request.max_tokens": request.max_tokens,
        "gen_ai.request.temperature": float(request.temperature),
        "gen_ai.request.seed": request.seed if request.temperature else None,
        "gen_ai.conversation.id": caller.item,
        "gen_ai.agent.name": caller.speaker,
        "server.address": address.hostname,
        "server.port": address.port,
        "debate_toolkit.round": caller.round,
    }
    if wants_content():
        attributes["gen_ai.input.messages"] = json.dumps(list(map(_message, request.messages)))
    with span(f"chat {backend.model}".strip(), attributes, client=True) as opened:
        yield lambda reply: opened.set_attributes(_outcome(reply))


def _outcome(reply: Reply) -> dict[str, Any]:
    finish = (
        "content_filter" if reply.refusal else "tool_call" if reply.tool_calls else reply.finish
    )
    attributes: dict[str, Any] = {
        "gen_ai.response.finish_reasons": [finish],
        "gen_ai.usage.input_tokens": reply.input_tokens,
        "gen_ai.usage.output_tokens": reply.output_tokens,
        "gen_ai.usage.reasoning.output_tokens": reply.thought_tokens or None,
        "gen_ai.usage.cache_read.input_tokens": reply.cache_read_tokens or None,
        "gen_ai.usage.cache_creation.input_tokens": reply.cache_write_tokens or None,
        "debate_toolkit.cost": reply.cost,
        "debate_toolkit.tier": reply.tier,
    }
    if wants_content():
        parts = _parts(reply.text, reply.tool_calls)
        said = {"role": "assistant", "parts": parts, "finish_reason": finish}
        attributes["gen_ai.output.messages"] = json.dumps([said])
    return without_none(attributes)


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        answered = {"id": message.tool_calls[0].id, "response": message.text}
        return {"role": "tool", "parts": [{"type": "tool_call_response"} | answered]}
    pictures = [{"type": "file", "modality": "image", "file_id": i.sha256} for i in message.images]
    return {"role": message.role, "parts": pictures + _parts(message.text, message.tool_calls)}


def _parts(text: str, calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
    words = [{"type": "text", "content": text}] if text else []
    asked = (call.model_dump(include={"id", "name", "arguments"}) for call in calls)
    return words + [{"type": "tool_call"} | call for call in asked]
