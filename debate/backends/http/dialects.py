"""Two providers' wire formats, which their own backends and LangChain's both need."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json

from debate.backends.base import Capabilities
from debate.backends.http.endpoint import Endpoint
from debate.backends.http.providers import PROVIDERS
from debate.records.calls import Request


def openai_fields(
    request: Request, parameters: Mapping[str, Any], endpoint: Endpoint
) -> dict[str, Any]:
    """A chat completion's settings. Unset ones are left out, since servers reject nulls."""
    own = PROVIDERS["openai"].owns(endpoint.url or "")
    # Reasoning models reject the old name, and some compatible servers ignore the new one.
    cap = "max_tokens" if "max_tokens" in parameters and not own else "max_completion_tokens"
    fields: dict[str, Any] = {cap: request.max_tokens}
    fields |= {name: parameters[name] for name in ("temperature", "seed") if name in parameters}
    if own:
        fields["store"] = False
    if "logprobs" in parameters:
        fields |= {"logprobs": True, "top_logprobs": parameters["logprobs"]}
    if "schema" in parameters:
        schema = {"name": "verdict", "strict": True, "schema": parameters["schema"]}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.prefill:
        fields |= {"continue_final_message": True, "add_generation_prompt": False}
    return fields


def openai_note(fingerprint: object) -> str | None:
    """What to record about a compatible server that can't be stopped from cutting prompts."""
    if fingerprint != "fp_ollama":
        return None
    return (
        "Ollama's /v1 may have dropped the start of the prompt: it does so, unreported, when "
        "the context is full. With `provider: ollama` that is an error."
    )


def ollama_client_options(endpoint: Endpoint) -> dict[str, Any]:
    """Keyword arguments for Ollama's client."""
    return {"event_hooks": endpoint.hooks, "auth": _forbid_truncation}


async def ollama_capabilities(client: Any, model: str) -> Capabilities:
    """What Ollama says of a model, through its `AsyncClient`."""
    names = (model.lower(), f"{model.lower()}:latest")
    abilities = (await client.show(model)).capabilities
    listed = (await client.list()).models
    return Capabilities(
        images=abilities is None or "vision" in abilities,
        revision=next((one.digest for one in listed if str(one.model).lower() in names), None),
    )


def _forbid_truncation(request: Any) -> Any:
    """Add the fields that the client's `chat` has no argument for.

    Without them Ollama drops the oldest messages and images of a long prompt, and answers 200.
    It is passed as httpx's `auth`, the one hook that may replace a request.
    """
    if not request.url.path.endswith("/api/chat"):
        return request
    body = to_json(from_json(request.content) | {"truncate": False, "shift": False})
    del request.headers["content-length"]
    return type(request)(
        "POST", request.url, headers=request.headers, content=body, extensions=request.extensions
    )
