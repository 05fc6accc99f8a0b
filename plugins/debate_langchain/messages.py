"""Messages as LangChain takes them."""

import base64
import json
from typing import TYPE_CHECKING, Any

from debate import Image, Message, ServiceBackend

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

BREAKPOINTS: dict[str | None, dict[str, Any]] = {
    "openai": {"extras": {"prompt_cache_breakpoint": {"mode": "explicit"}}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}


def langchain_message(message: Message, max_side: int, mark: dict[str, Any]) -> "BaseMessage":
    """One message. `mark` is added to each block that ends a shared prefix."""
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    content: str | list[str | dict[str, Any]] = message.text
    if message.image or message.run_prefix or message.item_prefix:
        parts = ServiceBackend.parts(message)
        content = [_block(part, max_side) | (mark if cached else {}) for part, cached in parts]
    if message.role == "tool":
        (call,) = message.tool_calls
        return ToolMessage(content, tool_call_id=call.id, name=call.name)
    if message.tool_calls:
        calls = [{"id": c.id, "name": c.name, "args": c.parsed or {}} for c in message.tool_calls]
        as_written = json.loads(message.tool_calls[0].state or "{}")
        return AIMessage(**{"content": content, "tool_calls": calls} | as_written)
    kinds = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
    sent: BaseMessage = kinds[message.role](content)
    return sent


def _block(content: str | Image, max_side: int) -> dict[str, Any]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    data, media_type = content.encode(max_side)
    return {"type": "image", "base64": base64.b64encode(data).decode(), "mime_type": media_type}
