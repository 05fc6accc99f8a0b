"""Chat through Ollama's official client."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from pydantic import JsonValue, PositiveFloat, PositiveInt

from debate import (
    Capabilities,
    Message,
    Operational,
    Reply,
    Request,
    ServiceBackend,
    broken_reply,
    needs_extra,
    ollama_capabilities,
    ollama_client_options,
)

if TYPE_CHECKING:
    from ollama import AsyncClient

_OPTION_NAMES = {"max_tokens": "num_predict", "temperature": "temperature", "seed": "seed"}


class OllamaBackend(ServiceBackend):
    """A model that Ollama serves."""

    num_ctx: PositiveInt | None = None
    """The context, in tokens. None is the server's own setting."""
    think: bool | Literal["low", "medium", "high"] = False
    """Thinking counts against max_tokens."""
    options: dict[str, JsonValue] = {}
    """More of Ollama's model options, such as top_p."""
    keep_alive: Operational[float | str | None] = None
    # Ollama answers one call at a time by default, and time in its queue counts as the call's.
    concurrency: Operational[PositiveInt] = 4
    timeout: Operational[PositiveFloat | None] = 600

    _client: "AsyncClient | None" = None

    @classmethod
    def provider_for(cls, model: object) -> str:
        return "ollama"

    async def start(self) -> Capabilities:
        client = self._connect()
        if self.endpoint.problem:
            return Capabilities(prefill=self.prefill)
        found = await self.look_up(lambda: ollama_capabilities(client, self.model))
        return replace(found, prefill=self.prefill)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()  # type: ignore[no-untyped-call]

    def _connect(self) -> "AsyncClient":
        if self._client is None:
            with needs_extra("ollama"):
                from ollama import AsyncClient
            self._client = AsyncClient(self.endpoint.url, **ollama_client_options(self.endpoint))
        return self._client

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        options = {to: parameters[name] for name, to in _OPTION_NAMES.items() if name in parameters}
        if self.num_ctx:
            options["num_ctx"] = self.num_ctx
        messages = [self._message(message) for message in self.chat(request)]
        try:
            response = await self._connect().chat(
                self.model,
                messages,
                think=self.think,
                format=parameters.get("schema"),
                logprobs="logprobs" in parameters or None,
                top_logprobs=parameters.get("logprobs"),
                options=options | self.options,
                keep_alive=self.keep_alive,
            )
        except (ValueError, TypeError):
            raise broken_reply() from None
        # A runner that dies while writing leaves a 200 with part of a reply.
        if response.done is False:
            raise broken_reply()
        return Reply(
            text=response.message.content or "",
            finish="length" if response.done_reason == "length" else "stop",
            scores=self.scores(request, response.logprobs),
            input_tokens=response.prompt_eval_count,
            output_tokens=response.eval_count,
        )

    def _message(self, message: Message) -> dict[str, Any]:
        # Bytes, because the client tries a string as a path.
        images = [message.image.encode(self.max_image_side)[0]] if message.image else []
        return {"role": message.role, "content": message.text, "images": images}
