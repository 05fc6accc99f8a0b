"""Reading the metadata of a LangChain reply, which each provider words in its own way."""

from typing import TYPE_CHECKING, Literal

from debate import Refusal, broken_reply

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_CUT = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_DECLINED = {
    "blocklist",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "image_safety",
    "prohibited_content",
    "refusal",
    "safety",
}


def finish(message: "AIMessage") -> Literal["stop", "length"]:
    """Why the reply ended. Raises if the model declined, or the reply was broken off."""
    metadata = message.response_metadata
    given = [metadata.get(key) for key in _REASON_KEYS]
    given.append((metadata.get("incomplete_details") or {}).get("reason"))
    given.append((metadata.get("prompt_feedback") or {}).get("block_reason"))
    reasons = {str(reason).lower() for reason in given}
    blocks = [block for block in message.content if isinstance(block, dict)]
    for holder in (message.additional_kwargs, *blocks):
        if holder.get("refusal"):
            raise Refusal(f"The model declined: {holder['refusal']}")
    if declined := reasons & _DECLINED:
        raise Refusal(f"The service stopped the reply ({min(declined)}).")
    if reasons & {"error", "abort"}:
        raise broken_reply()
    return "length" if reasons & _CUT else "stop"
