"""Applying `--set a.b=VALUE` to a config's data."""

from collections.abc import Iterable, Mapping
from typing import Any

from debate.backends.function import as_backend
from debate.components.base import Component, Options
from debate.errors import UsageError
from debate.util.yaml_files import parse_yaml


def copied(value: Any) -> Any:
    """New dicts and lists around the same objects."""
    if isinstance(value, Mapping):
        return {key: copied(part) for key, part in value.items()}
    return [copied(part) for part in value] if isinstance(value, list) else value


def override_pairs(overrides: Iterable[str] | Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        return overrides.items()
    return map(_parse_override, [overrides] if isinstance(overrides, str) else overrides)


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise UsageError("--set takes KEY=VALUE, as in --set protocol.rounds=2.")
    return key.strip(), parse_yaml(value, f"The value of --set {key}")


def _spelled_out(entry: Any, section: str) -> dict[str, Any]:
    """A name or an object as a mapping: `protocol: society` is `protocol: {name: society}`."""
    if entry is None:
        return {}
    if section == "replicas" and isinstance(entry, int):
        return {"count": entry}
    if section == "backends":
        entry = as_backend(entry)
    if isinstance(entry, Options):
        named = {entry.name_key: entry.implementation()} if isinstance(entry, Component) else {}
        return named | {name: copied(getattr(entry, name)) for name in entry.model_fields_set}
    return {{"task": "extends", "backends": "provider"}.get(section, "name"): entry}


def assign(data: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. Each step on its way becomes a mapping, unless it is a list."""
    *path, last = key.split(".")
    node: Any = data
    try:
        for step in path:
            place: Any = int(step) if isinstance(node, list) else step
            child = node[place] if isinstance(node, list) else node.get(step)
            if not isinstance(child, dict | list):
                node[place] = _spelled_out(child, step if step == "replicas" else path[0])
            node = node[place]
        node[int(last) if isinstance(node, list) else last] = value
    except (ValueError, IndexError):
        raise UsageError(
            f"Can't set {key}: it is in a list of {len(node)}, numbered from 0."
        ) from None
