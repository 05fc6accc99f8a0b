"""Any LangChain chat model, by name or as an object."""

import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field, PrivateAttr, field_validator, model_validator
from pydantic_core import to_jsonable_python

from debate import (
    Capabilities,
    Reply,
    Request,
    ServiceBackend,
    ServiceError,
    broken_reply,
    digest,
    hide_secrets,
    needs_extra,
    ollama_capabilities,
    openai_fields,
    openai_note,
    reveal_secrets,
    status_error,
)
from debate_langchain import models, replies
from debate_langchain.messages import BREAKPOINTS, langchain_message

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

# The fields in which chat models keep each setting.
_FIELDS = {
    "max_tokens": ("max_tokens", "num_predict", "max_output_tokens", "max_new_tokens"),
    "temperature": ("temperature",),
    "seed": ("seed",),
}
_THOUGHT_FIELDS = (
    "thinking",
    "reasoning",
    "reasoning_effort",
    "thinking_budget",
    "thinking_config",
)
# For a Claude model that its package doesn't know. A higher minimum costs nothing.
ANTHROPIC_CACHE_MINIMUM = 1024
# An address in `kwargs` would escape the rule on where keys go.
_OWN_OPTION = re.compile(r"base_url|api_base|api_url|api_key|model|model_provider|default_headers")
_OPERATIONAL_FIELD = re.compile(r"timeout|retries|client|callbacks|rate_limiter|verbose")


class LangChainBackend(ServiceBackend):
    """Any LangChain chat model: `provider:model`, or an object from Python."""

    kwargs: dict[str, Any] = {}
    """More arguments for `init_chat_model`."""
    chat_model: Any = Field(None, exclude=True, repr=False)
    """Where an object given as `model` is kept."""

    _ready: "BaseChatModel | None" = None
    _clients: AsyncExitStack = PrivateAttr(default_factory=AsyncExitStack)

    @classmethod
    def provider_for(cls, model: object) -> str | None:
        return model.partition(":")[0] if isinstance(model, str) and ":" in model else None

    @model_validator(mode="before")
    @classmethod
    def _take_object(cls, options: Any) -> Any:
        if not isinstance(options, dict):
            return options
        model = options.get("chat_model", options.get("model"))
        if isinstance(model, str | None):
            # LangChain would guess the provider of a bare name, and with it which key to send.
            if model and not re.fullmatch(r"[a-z_]+:.+", model):
                raise ValueError("write the model as provider:name, as in ollama:llava:13b.")
            return options
        with needs_extra("langchain"):
            from langchain_core.language_models import BaseChatModel
        if not isinstance(model, BaseChatModel):
            raise ValueError("the model must be provider:name, or a LangChain BaseChatModel.")
        if given := options.keys() & {"base_url", "api_key", "api_key_env", "headers", "kwargs"}:
            raise ValueError(f"set {min(given)} on the chat model, since that is an object.")
        address = models.ollama_address(model) if models.package(model) == "ollama" else {}
        return options | {"model": type(model).__name__, "chat_model": model} | address

    @field_validator("kwargs")
    @classmethod
    def _check_kwargs(cls, kwargs: dict[str, Any]) -> Any:
        for name in kwargs:
            if _OWN_OPTION.fullmatch(name) or name.endswith(("_api_base", "_api_url")):
                raise ValueError(
                    f"'{name}' can't go here. Use the backend's own model, base_url, "
                    "api_key_env or headers."
                )
        return hide_secrets(kwargs)

    def secrets(self) -> list[str]:
        found = list(super().secrets())
        reveal_secrets(
            [self.kwargs, hide_secrets(dict(self._ready or self.chat_model or {}))], found
        )
        return found

    @property
    def thinks(self) -> bool:
        # A dry run may have no key, without which the model isn't built.
        settings = (getattr(self._ready, name, self.kwargs.get(name)) for name in _THOUGHT_FIELDS)
        chosen = [
            one not in (False, 0, "none", {"type": "disabled"})
            for one in settings
            if one is not None
        ]
        by_default = (
            self.provider_for(self.model) != "openai"
            and "reasoning_effort_default" in self._profile
        )
        return any(chosen) if chosen else by_default

    @property
    def cache_minimum(self) -> int | None:
        if self.provider_for(self.model) != "anthropic":
            return super().cache_minimum
        explicit = self._profile.get("cache", {}).get("explicit", {})
        return int(explicit.get("min_tokens", ANTHROPIC_CACHE_MINIMUM))

    @property
    def _profile(self) -> dict[str, Any]:
        """What the model's package knows of it."""
        return getattr(self._ready, "profile", None) or {}

    async def start(self) -> Capabilities:
        try:
            model: Any = self._model()
        except ServiceError:
            # Most chat models can't be built without a key. The first call reports that.
            return self.capabilities()
        from langchain_core.language_models import BaseChatModel

        has_tools = type(model).bind_tools is not BaseChatModel.bind_tools
        capabilities = replace(self.capabilities(), tools=has_tools)
        if models.package(model) == "ollama" and not self.endpoint.problem:
            from ollama import AsyncClient

            options = (model.client_kwargs or {}) | model.async_client_kwargs
            async with AsyncClient(model.base_url, **options) as client:
                capabilities = await self.look_up(
                    lambda: ollama_capabilities(client, model.model, model.num_ctx)
                )
        if self.chat_model:
            # The config can't describe an object, so its settings go into each call's key here.
            settings = {n: v for n, v in self.chat_model if not _OPERATIONAL_FIELD.search(n)}
            plain = to_jsonable_python(
                hide_secrets(settings), fallback=lambda v: type(v).__qualname__
            )
            capabilities = replace(capabilities, revision=digest([plain, capabilities.revision]))
        return self.capabilities(capabilities)

    async def close(self) -> None:
        self._ready = None
        await self._clients.aclose()

    def _model(self) -> "BaseChatModel":
        if self._ready is None and self.chat_model:
            self._ready = models.from_object(self, self.chat_model)
        if self._ready is None:
            self._ready = models.from_name(self, reveal_secrets(self.kwargs, []), self._clients)
        return self._ready

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        answer = await self._invoke(request, parameters)
        metadata, billed = answer.response_metadata, replies.billed(answer)
        tokens = metadata.get("logprobs")
        tokens = tokens.get("content") if isinstance(tokens, dict) else tokens
        reply = Reply(
            text=str(answer.text),
            refusal=replies.refusal(answer),
            scores=self.scores(request, tokens),
            question_scores=self.question_scores(request, tokens),
            tool_calls=replies.tool_calls(answer, f"call_{len(request.messages)}"),
            note=openai_note(
                metadata.get("system_fingerprint"), request, billed.get("input_tokens")
            ),
            **billed,
        )
        reason = replies.reason(answer)
        if (
            not reason
            and models.package(self._ready) in ("anthropic", "google_genai")
            and not reply.refusal
        ):
            raise broken_reply()
        return self.ended(reply, reason, thought=replies.thought(answer))

    async def _invoke(self, request: Request, parameters: Mapping[str, Any]) -> "AIMessage":
        model, package = self._model(), models.package(self._model())
        if "temperature" in parameters and models.has_fixed_temperature(model):
            raise status_error(400, "The model takes no temperature.", {})
        mark = BREAKPOINTS[self.provider_for(self.model)] if "cache" in parameters else {}
        messages = [langchain_message(one, self.max_image_side, mark) for one in self.chat(request)]
        model = model.model_copy(update=self._settings(model, request, parameters))
        # Ollama's stream splits logprobs over its chunks.
        whole: dict[str, Any] = {"stream": False} if package == "ollama" else {}
        runnable, answers = self._with_tools(model, request), self.endpoint.answers
        try:
            answer: AIMessage = await runnable.ainvoke(messages, **whole)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            # Some packages check a model's settings before they send anything.
            if re.match(r"`?\w+`? is not supported for", str(error)):
                raise status_error(400, f"{error} (unsupported_value)", {}) from None
            if self.endpoint.answers == answers:
                raise
            raise broken_reply() from None
        if whole and not answer.response_metadata.get("done"):
            raise broken_reply()
        return answer

    def _with_tools(self, model: "BaseChatModel", request: Request) -> Any:
        """The model with the request's tools. `openai:` models have them in their settings."""
        if not request.tools or self.provider_for(self.model) == "openai":
            return model
        if request.may_call:
            return model.bind_tools(self.tools(request))
        # Ollama can't offer tools and forbid their use.
        if (package := models.package(model)) == "ollama":
            return model
        none: Any = {"type": "none"} if package == "anthropic" else "none"
        return model.bind_tools(self.tools(request), tool_choice=none)

    def _settings(
        self, model: Any, request: Request, parameters: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The model's fields for this call."""
        if self.provider_for(self.model) == "openai":
            # LangChain renames max_tokens to a field that some compatible servers ignore.
            body = openai_fields(request, parameters, self.endpoint)
            return {"extra_body": body | dict(model.extra_body or {})}
        fields = type(model).model_fields
        settings = {
            field: parameters.get(name)
            for name, candidates in _FIELDS.items()
            for field in candidates
            if field in fields
        }
        responses_api = getattr(model, "use_responses_api", False)
        if "logprobs" in parameters and "top_logprobs" in fields and not responses_api:
            settings |= {"logprobs": True, "top_logprobs": parameters["logprobs"]}
        if "schema" in parameters:
            settings |= _structured(model, parameters["schema"])
        return settings


def _structured(model: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """The fields that hold a model to a schema, where its package has any."""
    match models.package(model):
        case "ollama":
            return {"format": schema}
        case "anthropic":
            wanted = {"format": {"type": "json_schema", "schema": schema}}
            return {"output_config": (model.output_config or {}) | wanted}
        case "google_genai":
            return {"response_mime_type": "application/json", "response_schema": schema}
    return {}
