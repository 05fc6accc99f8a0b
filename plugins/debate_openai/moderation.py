"""OpenAI's moderation endpoint, as a backend for the judge `classifier`."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from debate import Capabilities, Reply, Request, ServiceError, broken_reply, suggest
from debate_openai.backend import OpenAIBackend
from debate_openai.decisions import MIN_PROBABILITY
from debate_openai.messages import data_url


class Scored(BaseModel):
    """The SDK's own type would not check the scores, and it renames their categories."""

    category_scores: dict[str, Annotated[float, Field(ge=0, le=1)] | None]
    category_applied_input_types: dict[str, list[str] | None] | None = None


class Moderated(BaseModel):
    results: list[Scored] = Field(min_length=1, max_length=1)


class OpenAIModeration(OpenAIBackend):
    """OpenAI's moderation endpoint, for the judge `classifier`.

    Each of a request's `questions` is a category. All get scores, but the reply's text leaves out
    those for which the service ignored the picture.
    """

    model: str = Field("omni-moderation-latest", min_length=1)

    async def start(self) -> Capabilities:
        self.client()
        return Capabilities(images=not self.model.startswith("text-"))

    def list_price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0

    def tier_for(self, request: Request) -> str | None:
        return None

    def cheaper_tiers(self, request: Request) -> tuple[str, ...]:
        return ()

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        if not request.questions:
            raise ServiceError(
                "The moderation endpoint can't speak or reason. Name it only as the `backend` of "
                "the judge `classifier`, and give the debaters another, or set `protocol: direct`."
            )
        message = request.messages[-1]
        given: str | list[dict[str, Any]] = message.text
        if message.image:
            url = data_url(message.image, self.max_image_side)
            given = [{"type": "text", "text": message.text}] if message.text else []
            given.append({"type": "image_url", "image_url": {"url": url}})
        data = await self._post("/moderations", {"model": self.model, "input": given})
        try:
            [result] = Moderated.model_validate(data).results
        except ValueError:
            raise broken_reply() from None
        known = {name: p for name, p in result.category_scores.items() if p is not None}
        for name in sorted(set(request.questions) - known.keys()):
            raise ServiceError(f"{self.model} has no category '{name}'. {suggest(name, known)}")
        applied = result.category_applied_input_types or {}
        answers = {
            name: "yes" if known[name] > 0.5 else "no"
            for name in request.questions
            if not message.image or "image" in (applied.get(name) or ())
        }
        scores = {
            name: {"yes": _log(known[name]), "no": _log(1 - known[name])}
            for name in request.questions
        }
        return Reply(
            text=json.dumps(answers), question_scores=scores, input_tokens=0, output_tokens=0
        )


def _log(probability: float) -> float:
    return math.log(max(probability, MIN_PROBABILITY))
