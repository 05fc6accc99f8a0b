"""Building a chat model whose HTTP client keeps to the backend's address, key and limits."""

import re
import sys
from contextlib import AsyncExitStack
from typing import Any

from pydantic import ValidationError

from debate import (
    ServiceBackend,
    ServiceError,
    UsageError,
    needs_extra,
    ollama_client_options,
)


def package(model: object) -> str | None:
    """The provider's package that a chat model comes from, such as `ollama` or `google_genai`."""
    for kind in type(model).__mro__:
        if found := re.match(
            r"langchain_(ollama|openai|anthropic|google_genai)\.", kind.__module__
        ):
            return found[1]
    return None


def has_fixed_temperature(model: Any) -> bool:
    """Whether its package would refuse a temperature, or drop it with only a warning."""
    if package(model) == "openai":
        # Its profile says so of models that do take one while they don't reason.
        return False
    # Gemini's profiles don't say so of every such model.
    module = sys.modules[type(model).__module__]
    listed = getattr(module, "_FIXED_SAMPLING_AND_NO_PREFILL_MODELS", ())
    name = str(getattr(model, "model", "")).removeprefix("models/")
    return name in listed or (model.profile or {}).get("temperature") is False


def ollama_address(model: Any) -> dict[str, Any]:
    """A `ChatOllama` as options, so that the rules on keys hold for it too."""
    client = (model.client_kwargs or {}) | (model.async_client_kwargs or {})
    if given := client.keys() & {"auth", "event_hooks"}:
        raise ValueError(f"ChatOllama's {min(given)} can't be kept. Give it headers instead.")
    headers = dict(client.get("headers") or {})
    return {"model": f"ollama:{model.model}", "base_url": model.base_url, "headers": headers}


def from_object(backend: ServiceBackend, model: Any) -> Any:
    """The user's own chat model, or a copy of it whose client forbids Ollama to cut the prompt."""
    if package(model) != "ollama":
        return model
    fields = {name: getattr(model, name) for name in model.model_fields_set}
    options = (model.async_client_kwargs or {}) | ollama_client_options(backend.endpoint)
    return type(model)(
        **fields | {"base_url": backend.endpoint.url, "async_client_kwargs": options}
    )


def from_name(backend: ServiceBackend, kwargs: dict[str, Any], clients: AsyncExitStack) -> Any:
    """The chat model that the backend names. What must be closed is added to `clients`."""
    with needs_extra("langchain"):
        from langchain.chat_models import init_chat_model
    provider = backend.provider_for(backend.model)
    try:
        model = init_chat_model(backend.model, **_arguments(backend, kwargs, clients))
        if provider == "google_genai":
            _replace_google_client(backend, model, clients)
        return model
    except ImportError as error:
        missing = f"langchain-{provider}".replace("_", "-")
        failure: Exception = UsageError(f"{backend.model} needs {missing}. {error}")
    except Exception as error:
        # Pydantic's own text would bury the cause, and quote the arguments.
        cause = _first_problem(error) if isinstance(error, ValidationError) else error
        message = f"LangChain can't build {backend.model}: {cause}"
        needs_key = re.search(r"api[ _]?key|credential", message, re.IGNORECASE)
        failure = ServiceError(message) if needs_key else UsageError(message)
    raise failure


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])


def _arguments(
    backend: ServiceBackend, kwargs: dict[str, Any], clients: AsyncExitStack
) -> dict[str, Any]:
    endpoint, provider = backend.endpoint, backend.provider_for(backend.model)
    arguments: dict[str, Any] = kwargs | ({"base_url": endpoint.url} if endpoint.url else {})
    if provider == "ollama":
        options = arguments.get("async_client_kwargs", {}) | ollama_client_options(endpoint)
        return {"reasoning": False} | arguments | {"async_client_kwargs": options}
    if endpoint.key or endpoint.url:
        # The placeholder keeps the provider's own key from another address.
        arguments["api_key"] = endpoint.key or "none"
    if provider == "openai":
        import openai

        arguments["use_responses_api"] = False
        arguments["http_async_client"] = openai.DefaultAsyncHttpxClient(event_hooks=endpoint.hooks)
    elif provider == "anthropic":
        import anthropic

        arguments["http_async_client"] = anthropic.DefaultAsyncHttpxClient(
            event_hooks=endpoint.hooks
        )
    elif endpoint.headers:
        field = "additional_headers" if provider == "google_genai" else "default_headers"
        arguments[field] = endpoint.headers
    if provider in ("openai", "anthropic"):
        clients.push_async_callback(arguments["http_async_client"].aclose)
    return {"max_retries": 0} | arguments


def _replace_google_client(backend: ServiceBackend, model: Any, clients: AsyncExitStack) -> None:
    """Google's own transport follows redirects with the key, and retries by itself."""
    import httpx
    from google.genai import Client, types

    if model.client.vertexai or model.client_args:
        return
    http = httpx.AsyncClient(event_hooks={"response": backend.endpoint.hooks["response"]})
    clients.push_async_callback(http.aclose)
    options = types.HttpOptions(
        base_url=backend.endpoint.url,
        api_version=model.api_version,
        headers=model.additional_headers,
        httpx_async_client=http,
    )
    model.client = Client(api_key=model.google_api_key.get_secret_value(), http_options=options)
