"""Reading a LangChain reply, whose metadata each provider words in its own way."""

import json
from typing import TYPE_CHECKING, Any

from debate import ToolCall

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


def reason(message: "AIMessage") -> str | None:
    """The provider's reason for ending the reply."""
    metadata = message.response_metadata
    given = [(metadata.get("incomplete_details") or {}).get("reason")]
    given += [metadata.get(key) for key in _REASON_KEYS]
    return next((_name(one) for one in given if one), None)


def refusal(message: "AIMessage") -> str | None:
    """Why the provider declined, where it says so apart from its reason for ending."""
    blocked = (message.response_metadata.get("prompt_feedback") or {}).get("block_reason")
    if blocked and "UNSPECIFIED" not in _name(blocked):
        return f"The service's filter blocked the prompt ({_name(blocked)})."
    for holder in (message.additional_kwargs, *_blocks(message)):
        if holder.get("refusal"):
            return f"The model declined: {holder['refusal']}"
    return None


def thought(message: "AIMessage") -> bool:
    """Whether the model thought before it answered."""
    kinds = {block.get("type") for block in _blocks(message)}
    in_blocks = kinds & {"thinking", "redacted_thinking", "reasoning"}
    return bool(in_blocks or message.additional_kwargs.get("reasoning_content"))


def billed(message: "AIMessage") -> dict[str, Any]:
    """The fields of a `Reply` that say what it was billed for."""
    if not (usage := message.usage_metadata):
        return {}
    details: dict[str, Any] = {
        **usage.get("input_token_details", {}),
        **usage.get("output_token_details", {}),
    }

    def total(*endings: str) -> int:
        # A count's name may start with its tier, as in `flex_cache_read`.
        return sum(count or 0 for name, count in details.items() if name.endswith(endings))

    # Gemini's OpenAI-compatible endpoint counts thought only in the total.
    written = max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
    tier = message.response_metadata.get("service_tier")
    return {
        "input_tokens": usage["input_tokens"],
        "output_tokens": written,
        "thought_tokens": written - usage["output_tokens"] or total("reasoning"),
        "cache_read_tokens": total("cache_read"),
        "cache_write_tokens": total("cache_creation", "5m_input_tokens", "1h_input_tokens"),
        "tier": tier if tier in ("flex", "priority") else None,
    }


def tool_calls(message: "AIMessage", stem: str) -> tuple[ToolCall, ...]:
    """Its tool calls. `stem` starts the id of one that has none.

    The first keeps the whole message, since Claude and Gemini want their signed thought back.
    """
    calls = [(call, json.dumps(call["args"], ensure_ascii=False)) for call in message.tool_calls]
    broken = [(call, call["args"] or "") for call in message.invalid_tool_calls]
    if not (calls or broken):
        return ()
    metadata = message.response_metadata
    state = {
        "content": message.content,
        "additional_kwargs": {
            k: v for k, v in message.additional_kwargs.items() if k != "tool_calls"
        },
        "response_metadata": {
            k: metadata[k] for k in ("model_provider", "output_version") if k in metadata
        },
    }
    return tuple(
        ToolCall(
            id=call["id"] or f"{stem}_{place}",
            name=call["name"] or "",
            arguments=arguments,
            state="" if place else json.dumps(state, default=str),
        )
        for place, (call, arguments) in enumerate([*calls, *broken])
    )


def _blocks(message: "AIMessage") -> list[dict[str, Any]]:
    return [block for block in message.content if isinstance(block, dict)]


def _name(value: object) -> str:
    """Google's reasons are enums."""
    return str(getattr(value, "name", value))
