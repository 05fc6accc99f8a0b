"""Messages in the format of chat completions."""

import base64
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from debate import Image, Message, ServiceBackend

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def chat_message(message: Message, max_side: int, *, cache: bool) -> dict[str, Any]:
    """One message as JSON. `cache` sets a breakpoint where it marks a shared prefix."""
    sent: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.image or message.run_prefix or message.item_prefix:
        sent["content"] = [
            _part(content, max_side) | (BREAKPOINT if cache and cached else {})
            for content, cached in ServiceBackend.parts(message)
        ]
    if message.role == "tool":
        sent["tool_call_id"] = message.tool_calls[0].id
    elif message.tool_calls:
        sent["tool_calls"] = []
        for call in message.tool_calls:
            # Servers parse the arguments again, and reject the whole prompt if they are broken.
            function = {"name": call.name, "arguments": call.arguments if call.parsed else "{}"}
            state = from_json(call.state or "{}")
            own = {"id": call.id, "type": "function", "function": function}
            sent["tool_calls"].append(own | state.get("call", {}))
            sent |= state.get("message", {})
    return sent


def _part(content: str | Image, max_side: int) -> dict[str, Any]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    return {"type": "image_url", "image_url": {"url": data_url(content, max_side)}}


# Each speaker and the judge send the same image, moments apart.
@lru_cache(maxsize=128)
def data_url(image: Image, max_side: int) -> str:
    """A picture as a `data:` address."""
    data, media_type = image.encode(max_side)
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
