"""A component's options as data, for storing and for comparing."""

from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from debate.components.base import Component, Options
from debate.components.registry import KINDS, lookup, name_of, options_model, registered


def describe(value: object, *, identity: bool = False) -> Any:
    """Options as JSON data, with secrets masked. `identity` leaves out the operational ones."""

    if isinstance(value, Options):
        named = {value.name_key: name_of(value)} if isinstance(value, Component) else {}
        options = {
            name: describe(getattr(value, name), identity=identity)
            for name, field in type(value).model_fields.items()
            if not field.exclude and (not identity or _identifies(field, getattr(value, name)))
        }
        stored = value.stored_options() if identity and isinstance(value, Component) else {}
        return named | options | stored
    if isinstance(value, dict):
        return {str(key): describe(part, identity=identity) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [describe(part, identity=identity) for part in value]
    return to_jsonable_python(value, fallback=lambda unknown: type(unknown).__qualname__)


def _identifies(field: FieldInfo, value: object) -> bool:
    unset = "later" in field.metadata and value == field.get_default(call_default_factory=True)
    return not (unset or "operational" in field.metadata)


def plugins() -> dict[str, list[dict[str, Any]]]:
    """Everything that is registered, by kind, each with its name, summary and options."""
    return {kind: [_entry(kind, name) for name in sorted(registered(kind))] for kind in KINDS}


def _entry(kind: str, name: str) -> dict[str, Any]:

    target = lookup(kind, name)
    if isinstance(target, Path):
        first_line = target.read_text("utf-8").partition("\n")[0]
        return {"name": name, "summary": first_line[2:] if first_line[:2] == "# " else str(target)}
    entry: dict[str, Any] = {"name": name, "summary": (target.__doc__ or "").partition("\n")[0]}
    if kind != "commands":
        entry["options"] = {
            option: None
            if field.is_required()
            else describe(field.get_default(call_default_factory=True))
            for option, field in options_model(kind, target).model_fields.items()
            if not field.exclude
        }
    return entry
