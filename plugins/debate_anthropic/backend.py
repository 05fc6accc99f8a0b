"""The Messages API, through the official SDK."""

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator
from pydantic_core import from_json, to_json

from debate import (
    Capabilities,
    Operational,
    Reply,
    Request,
    ServiceBackend,
    broken_reply,
    hide_secrets,
    needs_extra,
    reveal_secrets,
)
from debate_anthropic.batches import AnthropicBatches
from debate_anthropic.messages import Answer, conversation

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

MIN_THINKING_BUDGET = 1024
PATCH_PIXELS = 28
# The shortest prefix that each generation caches. It is 512 tokens for those not listed.
_CACHE_MINIMUMS = {r"haiku-4|opus-4-[56]": 4096, r"-4\b|sonnet-5(?!-\d\b)": 1024}


class AnthropicBackend(ServiceBackend):
    """Claude, at Anthropic or at a server with the same API."""

    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    thinking: Literal["adaptive", "enabled", "between_tools", "disabled"] | None = None
    """None leaves it to the model. `enabled` has `max_thought_tokens` as its budget."""
    batch: Operational[bool] = False
    """Send a run's calls as Message Batches, at half the price."""
    extra_body: Annotated[dict[str, Any], AfterValidator(hide_secrets)] = {}
    """More fields for every request."""

    _client: "AsyncAnthropic | None" = None

    @classmethod
    def provider_for(cls, model: object) -> str:
        return "anthropic"

    @property
    def thinks(self) -> bool:
        return self.thinking in ("adaptive", "enabled")

    @property
    def cache_minimum(self) -> int:
        listed = (n for names, n in _CACHE_MINIMUMS.items() if re.search(names, self.model))
        return next(listed, 512)

    def image_tokens(self, width: int, height: int) -> int:
        return math.ceil(width / PATCH_PIXELS) * math.ceil(height / PATCH_PIXELS)

    def tier_for(self, request: Request) -> str | None:
        return "batch" if self.batch else None

    def cheaper_tiers(self, request: Request) -> tuple[str, ...]:
        return ("batch",)

    def batch_service(self) -> AnthropicBatches:
        return AnthropicBatches(self)

    async def start(self) -> Capabilities:
        self.client()
        return self.capabilities()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def secrets(self) -> list[str]:
        found = list(super().secrets())
        reveal_secrets(self.extra_body, found)
        return found

    def client(self) -> "AsyncAnthropic":
        """The SDK's client, which is made at its first use."""
        if self._client is None:
            with needs_extra("anthropic"):
                import aiohttp  # noqa: F401 (the SDK's own error for it has no install command)
                from anthropic import AsyncAnthropic, DefaultAioHttpClient
            self._client = AsyncAnthropic(
                base_url=self.endpoint.url,
                # Without a key, the SDK would take one from the environment for any address.
                api_key=self.endpoint.key or "none",
                max_retries=0,
                timeout=None,
                # The gateway makes each call's span.
                open_telemetry=False,
                http_client=DefaultAioHttpClient(event_hooks=self.endpoint.hooks),
            )
        return self._client

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        # `post` is the SDK's public route that doesn't walk the request's types in Python.
        content = await self.client().post(
            "/v1/messages", cast_to=bytes, content=to_json(self.body(request, parameters))
        )
        try:
            data = from_json(content)
        except ValueError:
            raise broken_reply() from None
        return self.read(data)

    def body(self, request: Request, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The JSON that asks for a reply."""
        body: dict[str, Any] = {"model": self.model, "max_tokens": parameters["max_tokens"]}
        body |= conversation(self.chat(request), self.max_image_side, cache="cache" in parameters)
        if "temperature" in parameters:
            body["temperature"] = parameters["temperature"]
        if request.tools:
            body["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in request.tools
            ]
            if not request.may_call:
                body["tool_choice"] = {"type": "none"}
        if self.thinking:
            body["thinking"] = {"type": self.thinking}
        if self.thinking == "enabled":
            allowance = parameters["max_tokens"] - request.max_tokens
            body["thinking"]["budget_tokens"] = max(allowance, MIN_THINKING_BUDGET)
        output: dict[str, Any] = {"effort": self.effort} if self.effort else {}
        if "schema" in parameters:
            output["format"] = {"type": "json_schema", "schema": parameters["schema"]}
        if output:
            body["output_config"] = output
        body.update(reveal_secrets(self.extra_body, []))
        return body

    def read(self, data: object) -> Reply:
        """The reply in the JSON of a message."""
        try:
            answer = Answer.model_validate(data)
        except ValueError:
            raise broken_reply() from None
        return self.ended(answer.reply(), answer.stop_reason, thought=bool(answer.thoughts))
