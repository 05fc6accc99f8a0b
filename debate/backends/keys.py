"""The key under which a call is stored. Changing one voids calls that users have paid for."""

import hashlib
from typing import Any

from pydantic import BaseModel

from debate.backends.base import Backend
from debate.backends.function import FunctionBackend
from debate.components.code_identity import from_plugin_file, is_built_in, source_digest
from debate.components.description import describe
from debate.records.calls import Request, digest

_FORMAT_1_REQUEST = {
    "messages",
    "max_tokens",
    "temperature",
    "seed",
    "prefill",
    "sentences",
    "choices",
}
_FORMAT_1_MESSAGE = {"role", "text", "image"}
# Where a picture lies, and where a prompt may be cached, change none of its words.
_INCIDENTAL = {
    "image": {"path"},
    "more_images": {"__all__": {"path"}},
    "run_prefix": True,
    "item_prefix": True,
}


def call_key(backend: str, request: Request) -> str:
    """Hash a `backend_identity` and a request: format 1's fields always, later ones when set."""
    left_out: dict[str, Any] = _unset(request, _FORMAT_1_REQUEST)
    left_out["messages"] = {
        place: _INCIDENTAL | _unset(message, _FORMAT_1_MESSAGE)
        for place, message in enumerate(request.messages)
    }
    content = backend + request.model_dump_json(exclude=left_out)
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def backend_identity(name: str, backend: Backend, revision: str | None) -> str:
    """Hash all that a call's key says about its backend."""
    parts = [describe(backend, identity=True), revision]
    # A built-in's source is left out, or any upgrade would void calls that were paid for.
    if (revision is None and not is_built_in(type(backend))) or from_plugin_file(type(backend)):
        parts.append(source_digest(type(backend)))
    if isinstance(backend, FunctionBackend):
        # Two callable objects can share their code and differ in their state.
        parts.append(name)
    return digest(parts)


def _unset(record: BaseModel, format_1: set[str]) -> dict[str, Any]:
    fields = type(record).model_fields
    return {
        name: True
        for name in fields.keys() - format_1
        if getattr(record, name) == fields[name].default
    }
