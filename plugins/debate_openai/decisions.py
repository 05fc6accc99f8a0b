"""OpenAI's decisions endpoint, which gives each choice's probability and bills only the input."""

import json
import math
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, NonNegativeInt

from debate import Image, Message, Reply, Request, ServiceBackend
from debate_openai.completion import Details
from debate_openai.messages import BREAKPOINT, data_url

MAX_QUESTIONS = 400
MAX_CHOICES = 255
MIN_PROBABILITY = 1e-9
VERDICT = "verdict"


def takes(request: Request) -> bool:
    """Whether the endpoint can answer a request."""
    no_calls = not any(message.tool_calls for message in request.messages)
    return (
        2 <= len(request.choices) <= MAX_CHOICES
        and len(request.questions) <= MAX_QUESTIONS
        and no_calls
    )


def body(
    request: Request, messages: Sequence[Message], max_side: int, *, cache: bool
) -> dict[str, Any]:
    """The JSON that asks for the verdict, or for an answer to each question."""
    choices = [{"value": choice} for choice in request.choices]
    instructions = {
        name: f"Give the answer that the last message asks for about {json.dumps(name)}."
        for name in request.questions
    } or {VERDICT: "Give the answer that the last message asks for."}
    asked: dict[str, Any] = {
        "input": [_message(message, max_side, cache=cache) for message in messages],
        "questions": [
            {"type": "choice", "name": name, "instructions": text, "choices": choices}
            for name, text in instructions.items()
        ],
    }
    if cache:
        asked["prompt_cache_options"] = {"mode": "explicit"}
    return asked


def _message(message: Message, max_side: int, *, cache: bool) -> dict[str, Any]:
    if message.role == "assistant":
        return {"role": "assistant", "content": message.text}
    content = [
        _part(part, max_side) | (BREAKPOINT if cache and cached else {})
        for part, cached in ServiceBackend.parts(message)
    ]
    return {"role": message.role, "content": content}


def _part(content: str | Image, max_side: int) -> dict[str, Any]:
    if isinstance(content, str):
        return {"type": "input_text", "text": content}
    return {"type": "input_image", "image_url": data_url(content, max_side)}


class Share(BaseModel):
    value: str
    probability: float = Field(ge=0, allow_inf_nan=False)


class Answer(BaseModel):
    """The answer to one question. A refusal has no choice."""

    choice: str | None = None
    probabilities: list[Share] = []

    def scores(self, choices: Sequence[str]) -> dict[str, float]:
        given = {share.value: min(1, share.probability) for share in self.probabilities}
        return {one: math.log(max(given.get(one, 0), MIN_PROBABILITY)) for one in choices}


class Counts(BaseModel):
    input_tokens: NonNegativeInt | None = None
    input_tokens_details: Details = Details()


class Decision(BaseModel):
    answers: list[Answer]
    usage: Counts = Counts()

    def reply(self, request: Request) -> Reply:
        """The reply that a chat model would have given. It omits a question that was declined."""
        pairs = zip(request.questions or [VERDICT], self.answers, strict=True)
        answers = {name: answer for name, answer in pairs if answer.choice is not None}
        scores = {
            name: one.scores(request.choices) for name, one in answers.items() if one.probabilities
        }
        picked = {name: answer.choice for name, answer in answers.items()}
        return Reply(
            text=json.dumps(picked, ensure_ascii=False) if picked else "",
            refusal=None if picked else "The model declined to decide.",
            scores=None if request.questions else scores.get(VERDICT),
            question_scores=scores if request.questions else {},
            input_tokens=self.usage.input_tokens,
            output_tokens=0,
            **self.usage.input_tokens_details.cached(),
        )
