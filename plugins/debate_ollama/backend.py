"""Chat through Ollama's official client."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from pydantic import JsonValue, PositiveFloat, PositiveInt

from debate import (
    Capabilities,
    Message,
    Operational,
    Reply,
    Request,
    ServiceBackend,
    ToolCall,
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
    """Whether the model thinks before it answers. Some think whatever this says."""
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

    @property
    def thinks(self) -> bool:
        return bool(self.think)

    async def start(self) -> Capabilities:
        client = self._connect()
        if self.endpoint.problem:
            return self.capabilities()
        found = await self.look_up(lambda: ollama_capabilities(client, self.model, self.num_ctx))
        return self.capabilities(found)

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
                # Ollama can't offer tools and forbid their use.
                tools=self.tools(request) if request.may_call else None,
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
        said = response.message
        calls = [
            ToolCall(
                id=f"call_{len(messages)}_{place}",
                name=call.function.name,
                arguments=json.dumps(call.function.arguments, ensure_ascii=False),
                state="" if place else said.thinking or "",
            )
            for place, call in enumerate(said.tool_calls or ())
        ]
        reply = Reply(
            text=said.content or "",
            scores=self.scores(request, response.logprobs),
            question_scores=self.question_scores(request, response.logprobs),
            tool_calls=tuple(calls),
            input_tokens=response.prompt_eval_count,
            output_tokens=response.eval_count,
        )
        return self.ended(reply, response.done_reason, thought=bool(said.thinking))

    def _message(self, message: Message) -> dict[str, Any]:
        # Bytes, because the client tries a string as a path.
        images = [image.encode(self.max_image_side)[0] for image in message.images]
        sent: dict[str, Any] = {"role": message.role, "content": message.text, "images": images}
        if message.role == "tool":
            sent["tool_name"] = message.tool_calls[0].name
        elif message.tool_calls:
            sent["thinking"] = message.tool_calls[0].state
            sent["tool_calls"] = [
                {"function": {"name": call.name, "arguments": call.parsed or {}}}
                for call in message.tool_calls
            ]
        return sent
