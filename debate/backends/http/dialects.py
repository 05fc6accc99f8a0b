"""Two providers' wire formats, which their own backends and LangChain's both need."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json, to_json

from debate.backends.base import Capabilities
from debate.backends.http.endpoint import Endpoint
from debate.backends.http.providers import PROVIDERS
from debate.errors import ItemError
from debate.records.calls import Request

MAX_IMAGES = 16
OLLAMA_CONTEXT = 4096
# LLaVA-NeXT spends the most on a picture. Most models spend at most the second figure.
LARGEST_IMAGE_TOKENS = 2900
USUAL_IMAGE_TOKENS = 1024
# The part of a context that pictures leave for the words.
TEXT_TOKENS = 2048
# Llama 3.2 Vision refuses a second picture, and LLaVA and its kin learned from one.
_ONE_IMAGE_FAMILIES = {"mllama", "clip"}
_GPT_VERSION = re.compile(r"(?:openai[:/]|ft:)?gpt-(\d)(?:\.(\d+))?\b")


def cache_minimum(provider: str | None, model: str) -> int | None:
    """The shortest prefix that OpenAI caches at a breakpoint, which it does from GPT-5.6 on."""
    version = _GPT_VERSION.match(model) if provider == "openai" else None
    return 1024 if version and (int(version[1]), int(version[2] or 0)) >= (5, 6) else None


def tool_list(request: Request, *, flat: bool) -> list[dict[str, Any]]:
    """The tools as functions. `flat` is for Ollama's client, which drops nested schemas."""
    functions = [tool.model_dump() for tool in request.tools]
    for function in functions if flat else ():
        for schema in function["parameters"].get("properties", {}).values():
            if schema.keys() - {"type", "items", "enum", "description", "title"}:
                nested = json.dumps({k: v for k, v in schema.items() if k != "description"})
                if "$ref" in nested:
                    nested += f" $defs: {json.dumps(function['parameters'].get('$defs'))}"
                schema["description"] = f"{schema.get('description', '')} {nested}".strip()
    return [{"type": "function", "function": function} for function in functions]


def openai_fields(
    request: Request, parameters: Mapping[str, Any], endpoint: Endpoint
) -> dict[str, Any]:
    """A chat completion's settings. Unset ones are left out, since servers reject nulls."""
    own = PROVIDERS["openai"].owns(endpoint.url or "")
    # Reasoning models reject the old name, and some compatible servers ignore the new one.
    cap = "max_tokens" if "old_cap_name" in parameters and not own else "max_completion_tokens"
    fields: dict[str, Any] = {cap: parameters["max_tokens"]}
    fields |= {name: parameters[name] for name in ("temperature", "seed") if name in parameters}
    if own:
        fields["store"] = False
    if "logprobs" in parameters:
        fields |= {"logprobs": True, "top_logprobs": parameters["logprobs"]}
    if "schema" in parameters:
        schema = {"name": "verdict", "strict": True, "schema": parameters["schema"]}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        fields["tools"] = tool_list(request, flat=False)
        if not request.may_call:
            fields["tool_choice"] = "none"
    if "cache" in parameters:
        # The default breakpoint, at the prompt's end, would bill a write that is never read.
        fields["prompt_cache_options"] = {"mode": "explicit"}
    if request.prefill:
        fields |= {"continue_final_message": True, "add_generation_prompt": False}
    return fields


def openai_note(
    fingerprint: object, request: Request | None = None, input_tokens: int | None = None
) -> str | None:
    """What to record about a reply from Ollama's /v1, which cuts long prompts unreported.

    The item fails unless the prompt is sure to fit in Ollama's smallest default context.
    """
    if fingerprint != "fp_ollama":
        return None
    if request:
        text = " ".join(message.text for message in request.messages)
        most = len(text.encode(errors="replace")) // 3 + LARGEST_IMAGE_TOKENS * len(request.images)
        too_few_read = input_tokens is not None and input_tokens < len(text.split())
        if most > OLLAMA_CONTEXT or too_few_read:
            raise ItemError(
                "This prompt may have outgrown the model's context, and Ollama's /v1 then drops "
                "its start, unreported. Use `provider: ollama`, with a base_url that has no /v1."
            )
    return (
        "Ollama's /v1 may have dropped the start of the prompt, if the model's context is under "
        f"{OLLAMA_CONTEXT:,} tokens. With `provider: ollama` that is an error."
    )


def ollama_client_options(endpoint: Endpoint) -> dict[str, Any]:
    """Keyword arguments for Ollama's client."""
    return {"event_hooks": endpoint.hooks, "auth": _forbid_truncation}


async def ollama_capabilities(client: Any, model: str, num_ctx: int | None = None) -> Capabilities:
    """What Ollama says of a model, through its `AsyncClient`."""
    names = (model.lower(), f"{model.lower()}:latest")
    shown = await client.show(model)
    listed = (await client.list()).models
    abilities = shown.capabilities or ("vision", "tools")
    details = dict(shown.details or {})
    level = details.get("quantization_level")
    own_context = re.search(r"^num_ctx\s+(\d+)", shown.parameters or "", re.MULTILINE)
    context = num_ctx or (int(own_context[1]) if own_context else OLLAMA_CONTEXT)
    room = min(MAX_IMAGES, max(1, (context - TEXT_TOKENS) // USUAL_IMAGE_TOKENS))
    return Capabilities(
        images="vision" in abilities,
        tools="tools" in abilities,
        max_images=1 if _ONE_IMAGE_FAMILIES.intersection(details.get("families") or ()) else room,
        revision=next((one.digest for one in listed if str(one.model).lower() in names), None),
        quantization=level if level not in ("", "unknown") else None,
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
