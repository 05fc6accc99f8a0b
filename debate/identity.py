"""The code and files that a rerun must have in common with its run."""

from collections.abc import Iterable
from typing import Any

from debate.component import Component
from debate.source_digest import is_built_in, source_digest, toolkit_digest

TOOLKIT = "the toolkit's code"
VALIDATION_SCORES = "triage's validation data"


def code_identity(components: Iterable[Component]) -> dict[str, Any]:
    """Hashes of the toolkit, of each plugin's source, and of the files that components load."""
    identity: dict[str, Any] = {TOOLKIT: toolkit_digest()}
    for component in components:
        if not is_built_in(part := component.implementation()):
            identity[f"the source of {part.__module__}:{part.__qualname__}"] = source_digest(part)
        if fingerprint := component.fingerprint():
            identity.setdefault("the checkpoint", []).append(fingerprint)
    return identity
