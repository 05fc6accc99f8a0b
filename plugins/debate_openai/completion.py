"""The parts of a chat completion that are used. Compatible servers leave out many others."""

from typing import Any

from pydantic import BaseModel, NonNegativeInt


class Part(BaseModel):
    type: str = "text"
    text: str = ""


class Said(BaseModel):
    content: str | list[Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class Logprobs(BaseModel):
    content: Any = None


class Choice(BaseModel):
    message: Said = Said()
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class Completion(BaseModel):
    choices: list[Choice] | None = None
    usage: Counts | None = None
    system_fingerprint: str | None = None
    error: Any = None
