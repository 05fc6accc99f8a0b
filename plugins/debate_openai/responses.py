"""OpenAI's Responses API, where its reasoning models take tools, as a chat completion."""

from collections.abc import Iterator
from typing import Any

from debate import broken_reply

_SAME = ("model", "temperature", "top_p", "service_tier", "tool_choice", "prompt_cache_options")


def body(chat: dict[str, Any]) -> dict[str, Any]:
    """The body that asks Responses what a chat completion's body asks. It has no logprobs."""
    asked = {name: chat[name] for name in _SAME if name in chat} | {
        "input": [item for message in chat["messages"] for item in _items(message)],
        "tools": [{"type": "function", "strict": False} | one["function"] for one in chat["tools"]],
        # It takes no lower cap.
        "max_output_tokens": max(16, chat.get("max_tokens") or chat["max_completion_tokens"]),
        # OpenAI keeps nothing, so the model's thought has to travel with its tool calls.
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if "reasoning_effort" in chat:
        asked["reasoning"] = {"effort": chat["reasoning_effort"]}
    if "response_format" in chat:
        asked["text"] = {"format": {"type": "json_schema"} | chat["response_format"]["json_schema"]}
    return asked


def _items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    role, content = message["role"], message["content"]
    if isinstance(content, list) and role == "assistant":
        content = "".join(part["text"] for part in content)
    elif isinstance(content, list):
        content = list(map(_part, content))
    yield from message.get("reasoning_details", ())
    if role == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": content,
        }
    elif content:
        yield {"role": role, "content": content}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"]} | call["function"]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return part | {"type": "input_text"}
    return part | {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


def completion(response: Any) -> dict[str, Any]:
    """The chat completion that says what a response says."""
    try:
        if response.get("error"):
            return {"error": response["error"]}
        output, usage = response["output"], response.get("usage") or {}
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        said = {
            "content": [part | {"type": "text"} for part in parts],
            "reasoning_details": [item for item in output if item["type"] == "reasoning"] or None,
            "tool_calls": [
                {"id": item["call_id"], "function": item}
                for item in output
                if item["type"] == "function_call"
            ],
        }
        reason = (response.get("incomplete_details") or {}).get("reason") or response["status"]
        counts = {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        }
    except (LookupError, TypeError, AttributeError):
        raise broken_reply() from None
    choice = {"message": said, "finish_reason": reason}
    return {"choices": [choice], "usage": counts, "service_tier": response.get("service_tier")}
