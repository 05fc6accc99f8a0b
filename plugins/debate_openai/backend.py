"""Chat completions through the official SDK."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, SecretStr, model_validator
from pydantic_core import from_json, to_json

from debate import (
    Capabilities,
    Later,
    Operational,
    Reply,
    Request,
    ServiceBackend,
    ServiceError,
    broken_reply,
    hide_secrets,
    needs_extra,
    openai_fields,
    openai_note,
    reveal_secrets,
)
from debate_openai import decisions, responses
from debate_openai.batches import OpenAIBatches
from debate_openai.completion import Completion
from debate_openai.messages import chat_message

if TYPE_CHECKING:
    from openai import AsyncOpenAI

FLEX_TIMEOUT_SECONDS = 900


class OpenAIBackend(ServiceBackend):
    """OpenAI, or a compatible server such as vLLM or llama.cpp."""

    reasoning_effort: str | None = None
    service_tier: Operational[Literal["auto", "default", "flex", "priority"] | None] = None
    """`flex` is half the price, and slower."""
    batch: Operational[bool] = False
    """Send a run's calls through the Batch API, at half the price."""
    decisions: Later[bool] = False
    """Send each call that only picks labels to the decisions endpoint."""
    extra_body: Annotated[dict[str, Any], AfterValidator(hide_secrets)] = {}
    """More fields for every request."""
    query: Operational[dict[str, SecretStr]] = {}

    _client: "AsyncOpenAI | None" = None
    _transport: Any = None
    _routes: dict[str, tuple[Any, dict[str, str]]] = {}
    _tools_need_responses: bool = False

    @classmethod
    def provider_for(cls, model: object) -> str:
        return "openai"

    @model_validator(mode="before")
    @classmethod
    def _wait_longer_for_flex(cls, options: Any) -> Any:
        flex = isinstance(options, dict) and options.get("service_tier") == "flex"
        return {"timeout": FLEX_TIMEOUT_SECONDS} | options if flex else options

    @property
    def thinks(self) -> bool:
        return self.reasoning_effort not in (None, "none")

    async def start(self) -> Capabilities:
        self.client()
        return self.capabilities()

    async def close(self) -> None:
        client, self._client, self._routes = self._client, None, {}
        if client:
            await client.close()

    def secrets(self) -> list[str]:
        found = list(super().secrets())
        reveal_secrets([self.query, self.extra_body], found)
        return found

    def tier_for(self, request: Request) -> str | None:
        if self._decides(request):
            return None
        if self.batch:
            return "batch"
        return self.service_tier if self.service_tier in ("flex", "priority") else None

    def cheaper_tiers(self, request: Request) -> tuple[str, ...]:
        return () if self._decides(request) else ("batch", "flex")

    def batch_service(self) -> OpenAIBatches:
        return OpenAIBatches(self)

    def learned(self) -> dict[str, Any]:
        return super().learned() | {"tools_need_responses": self._tools_need_responses}

    def learn(self, learned: Mapping[str, Any]) -> None:
        super().learn(learned)
        self._tools_need_responses |= learned.get("tools_need_responses", False)

    def needs_responses(self, request: Request) -> bool:
        """Whether the model has shown that it takes this request only at `/responses`."""
        return bool(request.tools) and self._tools_need_responses

    def client(self) -> "AsyncOpenAI":
        """The SDK's client, which is made at its first use."""
        if self._client is None:
            with needs_extra("openai"):
                import aiohttp  # noqa: F401 (the SDK's own error for it has no install command)
                from openai import AsyncOpenAI, DefaultAioHttpClient
            self._transport = DefaultAioHttpClient(event_hooks=self.endpoint.hooks, timeout=None)
            self._client = AsyncOpenAI(
                base_url=self.endpoint.url,
                # The SDK insists on a key. The endpoint's hooks remove this one.
                api_key=self.endpoint.key or "none",
                default_query=reveal_secrets(self.query, []),
                max_retries=0,
                timeout=None,
                http_client=self._transport,
            )
        return self._client

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        body = self.body(request, parameters)
        if not self.needs_responses(request):
            try:
                return self.read(request, await self._post(self.path(request), body))
            except ServiceError as error:
                if not (request.tools and "v1/responses" in str(error)):
                    raise
                self._tools_need_responses = True
        data = await self._post("/responses", responses.body(body))
        return self.read(request, responses.completion(data))

    async def _post(self, path: str, body: dict[str, Any]) -> object:
        from httpx2 import Request as HTTPRequest

        # The SDK takes a quarter of a call's CPU to build the same address and headers each time.
        # So they are built once, and the request goes straight to the SDK's HTTP client.
        url, headers = self._route(path)
        response = await self._transport.send(
            HTTPRequest("POST", url, headers=headers, content=to_json(body))
        )
        try:
            return from_json(response.content)
        except ValueError:
            raise broken_reply() from None

    def _route(self, path: str) -> tuple[Any, dict[str, str]]:
        """The address and headers that the SDK would use for a path."""
        routes = self._routes
        if path not in routes:
            client = self.client()
            url = client.base_url.join(path[1:]).copy_merge_params(reveal_secrets(self.query, []))
            headers = {
                name: value
                for name, value in client.default_headers.items()
                if isinstance(value, str) and not name.startswith("X-Stainless")
            }
            routes[path] = (url, headers)
        return routes[path]

    def path(self, request: Request) -> str:
        """The endpoint that a request goes to."""
        return "/decisions" if self._decides(request) else "/chat/completions"

    def body(self, request: Request, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The JSON that asks for a reply."""
        cache, messages = "cache" in parameters, self.chat(request)
        if self._decides(request):
            asked = decisions.body(request, messages, self.max_image_side, cache=cache)
            return {"model": self.model} | asked
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [chat_message(one, self.max_image_side, cache=cache) for one in messages],
            **openai_fields(request, parameters, self.endpoint),
        }
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        if self.service_tier:
            body["service_tier"] = self.service_tier
        body.update(reveal_secrets(self.extra_body, []))
        return body

    def read(self, request: Request, data: object) -> Reply:
        """The reply in the JSON of a response with status 200."""
        try:
            if self._decides(request):
                return decisions.Decision.model_validate(data).reply(request)
            completion = Completion.model_validate(data)
        except ValueError:
            raise broken_reply() from None
        if not completion.choices:
            raise completion.failure()
        choice, billed = completion.choices[0], completion.billed()
        said, tokens = choice.said, choice.logprobs and choice.logprobs.content
        reply = Reply(
            text=said.text,
            refusal=said.declined,
            scores=self.scores(request, tokens),
            question_scores=self.question_scores(request, tokens),
            tool_calls=said.calls(f"call_{len(request.messages)}"),
            note=openai_note(completion.system_fingerprint, request, billed.get("input_tokens")),
            **billed,
        )
        return self.ended(reply, choice.reason, thought=said.thought)

    def _decides(self, request: Request) -> bool:
        only_picks = not (request.rationale or request.tools or request.prefill)
        return self.decisions and only_picks and decisions.takes(request)
