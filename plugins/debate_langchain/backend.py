"""Any LangChain chat model, by name or as an object."""

import base64
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field, PrivateAttr, field_validator, model_validator
from pydantic_core import to_jsonable_python

from debate import (
    Capabilities,
    Message,
    Reply,
    Request,
    ServiceBackend,
    ServiceError,
    UsageError,
    broken_reply,
    digest,
    hide_secrets,
    needs_extra,
    ollama_capabilities,
    ollama_client_options,
    openai_fields,
    openai_note,
    reveal_secrets,
)
from debate_langchain.replies import finish

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

# The fields in which chat models keep each setting.
_FIELDS = {
    "max_tokens": ("max_tokens", "num_predict", "max_output_tokens", "max_new_tokens"),
    "temperature": ("temperature",),
    "seed": ("seed",),
}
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
        address = _ollama_address(model) if _is_ollama(model) else {}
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

    async def start(self) -> Capabilities:
        capabilities = Capabilities()
        try:
            model: Any = self._model()
        except ServiceError:
            # Most chat models can't be built without a key. The first call reports that.
            return Capabilities(prefill=self.prefill)
        if _is_ollama(model) and not self.endpoint.problem:
            from ollama import AsyncClient

            options = (model.client_kwargs or {}) | model.async_client_kwargs
            async with AsyncClient(model.base_url, **options) as client:
                capabilities = await self.look_up(lambda: ollama_capabilities(client, model.model))
        if self.chat_model:
            # The config can't describe an object, so its settings go into each call's key here.
            settings = {n: v for n, v in self.chat_model if not _OPERATIONAL_FIELD.search(n)}
            plain = to_jsonable_python(
                hide_secrets(settings), fallback=lambda v: type(v).__qualname__
            )
            capabilities = replace(capabilities, revision=digest([plain, capabilities.revision]))
        return replace(capabilities, prefill=self.prefill)

    async def close(self) -> None:
        self._ready = None
        await self._clients.aclose()

    def _model(self) -> "BaseChatModel":
        if self._ready is None:
            self._ready = self._from_object() if self.chat_model else self._from_name()
        return self._ready

    def _from_object(self) -> Any:
        model = self.chat_model
        if not _is_ollama(model):
            return model
        # A copy whose client forbids Ollama to cut the prompt.
        fields = {name: getattr(model, name) for name in model.model_fields_set}
        options = (model.async_client_kwargs or {}) | ollama_client_options(self.endpoint)
        return type(model)(
            **fields | {"base_url": self.endpoint.url, "async_client_kwargs": options}
        )

    def _from_name(self) -> Any:
        with needs_extra("langchain"):
            from langchain.chat_models import init_chat_model
        try:
            return init_chat_model(self.model, **self._arguments())
        except ImportError as error:
            package = f"langchain-{self.provider_for(self.model)}".replace("_", "-")
            failure: Exception = UsageError(f"{self.model} needs {package}. {error}")
        except Exception as error:
            message = f"LangChain can't build {self.model}: {error}"
            needs_key = re.search(r"api[ _]?key|credential", message, re.IGNORECASE)
            failure = ServiceError(message) if needs_key else UsageError(message)
        raise failure

    def _arguments(self) -> dict[str, Any]:
        endpoint, provider = self.endpoint, self.provider_for(self.model)
        arguments: dict[str, Any] = reveal_secrets(self.kwargs, [])
        if endpoint.url:
            arguments["base_url"] = endpoint.url
        if provider == "ollama":
            options = arguments.get("async_client_kwargs", {}) | ollama_client_options(endpoint)
            return {"reasoning": False} | arguments | {"async_client_kwargs": options}
        if endpoint.key or endpoint.url:
            # The placeholder keeps the provider's own key from another address.
            arguments["api_key"] = endpoint.key or "none"
        if provider == "openai":
            from openai import DefaultAsyncHttpxClient

            client = DefaultAsyncHttpxClient(event_hooks=endpoint.hooks)
            self._clients.push_async_callback(client.aclose)
            arguments |= {"http_async_client": client, "use_responses_api": False}
        elif endpoint.headers:
            arguments["default_headers"] = endpoint.headers
        return {"max_retries": 0} | arguments

    async def send(self, request: Request, parameters: Mapping[str, Any]) -> Reply:
        model = self._model()
        messages = [self._message(message) for message in self.chat(request)]
        model = model.model_copy(update=self._settings(model, request, parameters))
        # Ollama's stream splits logprobs over its chunks.
        whole: dict[str, Any] = {"stream": False} if _is_ollama(model) else {}
        answers = self.endpoint.answers
        try:
            answer = await model.ainvoke(messages, **whole)
        except (ValueError, TypeError, LookupError, AttributeError):
            if self.endpoint.answers == answers:
                raise
            raise broken_reply() from None
        metadata = answer.response_metadata
        if whole and not metadata.get("done"):
            raise broken_reply()
        tokens = metadata.get("logprobs")
        usage = answer.usage_metadata
        return Reply(
            text=str(answer.text),
            finish=finish(answer),
            scores=self.scores(
                request, tokens.get("content") if isinstance(tokens, dict) else tokens
            ),
            input_tokens=usage["input_tokens"] if usage else None,
            output_tokens=usage["output_tokens"] if usage else None,
            note=openai_note(metadata.get("system_fingerprint")),
        )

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
            field: request.max_tokens if name == "max_tokens" else parameters.get(name)
            for name, candidates in _FIELDS.items()
            for field in candidates
            if field in fields
        }
        responses_api = getattr(model, "use_responses_api", False)
        if "logprobs" in parameters and "top_logprobs" in fields and not responses_api:
            settings |= {"logprobs": True, "top_logprobs": parameters["logprobs"]}
        if "schema" in parameters and _is_ollama(model):
            settings["format"] = parameters["schema"]
        return settings

    def _message(self, message: Message) -> dict[str, Any]:
        if not message.image:
            return {"role": message.role, "content": message.text}
        data, media_type = message.image.encode(self.max_image_side)
        image = {
            "type": "image",
            "base64": base64.b64encode(data).decode(),
            "mime_type": media_type,
        }
        return {"role": message.role, "content": [image, {"type": "text", "text": message.text}]}


def _is_ollama(model: object) -> bool:
    return any(kind.__module__.startswith("langchain_ollama.") for kind in type(model).__mro__)


def _ollama_address(model: Any) -> dict[str, Any]:
    """A `ChatOllama` as options, so that the rules on keys hold for it too."""
    client = (model.client_kwargs or {}) | (model.async_client_kwargs or {})
    if given := client.keys() & {"auth", "event_hooks"}:
        raise ValueError(f"ChatOllama's {min(given)} can't be kept. Give it headers instead.")
    headers = dict(client.get("headers") or {})
    return {"model": f"ollama:{model.model}", "base_url": model.base_url, "headers": headers}
