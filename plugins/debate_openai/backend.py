"""Chat completions through the official SDK."""

import base64
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, SecretStr
from pydantic_core import from_json, to_json

from debate import (
    Capabilities,
    Image,
    Message,
    Operational,
    Refusal,
    Reply,
    Request,
    ServiceBackend,
    TransientError,
    broken_reply,
    hide_secrets,
    needs_extra,
    openai_fields,
    openai_note,
    reveal_secrets,
    status_error,
)
from debate_openai.completion import Completion, Counts

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class OpenAIBackend(ServiceBackend):
    """OpenAI, or a compatible server such as vLLM or llama.cpp."""

    reasoning_effort: str | None = None
    extra_body: Annotated[dict[str, Any], AfterValidator(hide_secrets)] = {}
    """More fields for every request."""
    query: Operational[dict[str, SecretStr]] = {}

    _client: "AsyncOpenAI | None" = None

    @classmethod
    def provider_for(cls, model: object) -> str:
        return "openai"

    async def start(self) -> Capabilities:
        self._connect()
        return Capabilities(prefill=self.prefill)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def secrets(self) -> list[str]:
        found = list(super().secrets())
        reveal_secrets([self.query, self.extra_body], found)
        return found

    def _connect(self) -> "AsyncOpenAI":
        if self._client is None:
            with needs_extra("openai"):
                import aiohttp  # noqa: F401 (the SDK's own error for it has no install command)
                from openai import AsyncOpenAI, DefaultAioHttpClient
            self._client = AsyncOpenAI(
                base_url=self.endpoint.url,
                # The SDK insists on a key. The endpoint's hooks remove this one.
                api_key=self.endpoint.key or "none",
                default_query=reveal_secrets(self.query, []),
                max_retries=0,
                timeout=None,
                http_client=DefaultAioHttpClient(event_hooks=self.endpoint.hooks),
            )
        return self._client

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        # `chat.completions.create` walks the request's type annotations and builds a model for
        # each logprob in Python. `post` is the SDK's public route without those costs.
        content = await self._connect().post(
            f"{self.endpoint.url}/chat/completions",
            cast_to=bytes,
            content=to_json(self._body(request, parameters)),
            options={"security": {"bearer_auth": True}},
        )
        try:
            completion = Completion.model_validate(from_json(content))
        except ValueError:
            raise broken_reply() from None
        if not completion.choices:
            if not completion.error:
                raise broken_reply()
            # Routers answer 200 and put the upstream status in the body.
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 500
            raise status_error(status, content.decode(), {})
        choice = completion.choices[0]
        if choice.message.refusal:
            raise Refusal(f"The model declined: {choice.message.refusal}")
        if choice.finish_reason == "content_filter":
            raise Refusal("The service's content filter stopped the reply (content_filter).")
        if choice.finish_reason in ("error", "abort"):
            raise TransientError("The service broke off its reply.")
        usage = completion.usage or Counts()
        return Reply(
            text=choice.message.text,
            finish="length" if choice.finish_reason == "length" else "stop",
            scores=self.scores(request, choice.logprobs and choice.logprobs.content),
            input_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            note=openai_note(completion.system_fingerprint),
        )

    def _body(self, request: Request, parameters: Mapping[str, Any]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [self._message(message) for message in self.chat(request)],
            **openai_fields(request, parameters, self.endpoint),
        }
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        body.update(reveal_secrets(self.extra_body, []))
        return body

    def _message(self, message: Message) -> dict[str, Any]:
        if not message.image:
            return {"role": message.role, "content": message.text}
        url = _data_url(message.image, self.max_image_side)
        image = {"type": "image_url", "image_url": {"url": url}}
        return {"role": message.role, "content": [image, {"type": "text", "text": message.text}]}


# Each speaker and the judge send the same image, moments apart.
@lru_cache(maxsize=128)
def _data_url(image: Image, max_side: int) -> str:
    data, media_type = image.encode(max_side)
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
