"""The parts of a chat completion that are used. Compatible servers leave out many others."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, NonNegativeInt
from pydantic_core import to_json

from debate import DebateError, Refusal, ToolCall, broken_reply, status_error

_BLOCK_REASON = AliasChoices(
    AliasPath("promptFeedback", "blockReason"), AliasPath("prompt_feedback", "block_reason")
)
_THOUGHT_FIELDS = {"reasoning_content", "reasoning", "reasoning_details"}


class Part(BaseModel):
    type: str = "text"
    text: str = ""
    refusal: str | None = None


class Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] | None = None


class Call(BaseModel):
    id: str | None = None
    function: Function
    extra_content: Any = None
    """Gemini's signature of its thought."""


class Said(BaseModel):
    content: str | list[Part] | None = None
    refusal: str | None = None
    tool_calls: list[Call] | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else []

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "".join(part.text for part in self.parts if part.type == "text")

    @property
    def declined(self) -> str | None:
        words = self.refusal or "".join(part.refusal or "" for part in self.parts)
        return f"The model declined: {words}" if words else None

    @property
    def thought(self) -> bool:
        apart = self.reasoning_content or self.reasoning or self.reasoning_details
        return bool(apart) or any(part.type == "thinking" for part in self.parts)

    def calls(self, stem: str) -> tuple[ToolCall, ...]:
        """Its tool calls, with the thought that services want back. `stem` starts a missing id."""
        calls = []
        for place, call in enumerate(self.tool_calls or ()):
            state = {"call": call.model_dump(include={"extra_content"}, exclude_none=True)}
            if not place:
                state["message"] = self.model_dump(include=_THOUGHT_FIELDS, exclude_none=True)
            arguments = call.function.arguments or "{}"
            calls.append(
                ToolCall(
                    id=call.id or f"{stem}_{place}",
                    name=call.function.name,
                    arguments=arguments if isinstance(arguments, str) else _json(arguments),
                    state=_json(state) if any(state.values()) else "",
                )
            )
        return tuple(calls)


class Logprobs(BaseModel):
    content: Any = None


class Choice(BaseModel):
    message: Said | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    logprobs: Logprobs | None = None

    @property
    def reason(self) -> str | None:
        """Why it ended. A router may have only `error` for its provider's filter."""
        if self.finish_reason == "error" and self.native_finish_reason:
            return f"error: {self.native_finish_reason}"
        return self.finish_reason or self.native_finish_reason

    @property
    def said(self) -> Said:
        return self.message or Said()


class Details(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    reasoning_tokens: NonNegativeInt | None = None

    def cached(self) -> dict[str, Any]:
        """The fields of a `Reply` that count the use of the prompt cache."""
        return {
            "cache_read_tokens": self.cached_tokens or 0,
            "cache_write_tokens": self.cache_write_tokens or 0,
        }


class Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: Details | None = None
    completion_tokens_details: Details | None = None


class Completion(BaseModel):
    choices: list[Choice] | None = None
    usage: Counts | None = None
    service_tier: str | None = None
    system_fingerprint: str | None = None
    error: Any = None
    block_reason: str | None = Field(None, validation_alias=_BLOCK_REASON)

    def failure(self) -> DebateError:
        """Why it has no choices. Routers answer 200, and put the upstream error in the body."""
        if self.block_reason:
            return Refusal(f"The service's filter blocked the prompt ({self.block_reason}).")
        if not self.error:
            return broken_reply()
        body = _json({"error": self.error})
        code = self.error.get("code") if isinstance(self.error, dict) else None
        if isinstance(code, int) and 400 <= code < 600:
            return status_error(code, body, {})
        filtered = status_error(400, body, {})
        return filtered if isinstance(filtered, Refusal) else status_error(500, body, {})

    def billed(self) -> dict[str, Any]:
        """The fields of a `Reply` that say what it was billed for."""
        usage = self.usage or Counts()
        read, written = usage.prompt_tokens, usage.completion_tokens
        details = usage.completion_tokens_details
        thought = (details and details.reasoning_tokens) or 0
        # Gemini counts thought only in the total.
        if read is not None and (rest := (usage.total_tokens or 0) - read) > (written or 0):
            thought, written = rest - (written or 0), rest
        cached = usage.prompt_tokens_details.cached() if usage.prompt_tokens_details else {}
        return cached | {
            "input_tokens": read,
            "output_tokens": written,
            "thought_tokens": thought,
            "tier": self.service_tier if self.service_tier in ("flex", "priority") else None,
        }


def _json(value: object) -> str:
    return to_json(value).decode()
