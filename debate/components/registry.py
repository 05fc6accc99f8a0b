"""Finding plugins, and building what config names."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pluggy

from debate.components import hookspecs
from debate.errors import UsageError, describe_crash, suggest

if TYPE_CHECKING:
    from debate.components.base import Component

KINDS = tuple(name.removeprefix("debate_") for name in vars(hookspecs) if name[:7] == "debate_")
_REMEDIES = {
    "protocols": "For your own, register it in a file and add `plugins: [file.py]` to the config.",
    "judges": "A trained one is written as {name: probe, checkpoint: PATH}.",
}


@cache
def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("debate")
    manager.add_hookspecs(hookspecs)
    try:
        manager.load_setuptools_entrypoints("debate")
    except Exception as error:
        raise UsageError(
            f"An installed plugin failed to load: {describe_crash(error)}. Fix or uninstall it."
        ) from error
    return manager


def register(plugin: object) -> None:
    """Add a module or object with hook implementations, without installing a package."""
    _manager().register(plugin)


def unregister(plugin: object) -> None:
    if _manager().is_registered(plugin):
        _manager().unregister(plugin)


def registered(kind: str) -> dict[str, Any]:
    """What plugins offer of one kind, by name, some of it not yet imported."""
    found: dict[str, Any] = {}
    for offered in reversed(getattr(_manager().hook, f"debate_{kind}")()):
        for name in found.keys() & offered.keys():
            raise UsageError(f"Two plugins register the {kind[:-1]} '{name}'. Uninstall one.")
        found |= offered
    return found


def lookup(kind: str, name: str) -> Any:
    """The class, function, command or file that is registered under a name."""
    found = registered(kind)
    if name not in found:
        remedy = f"{suggest(name, found)} {_REMEDIES.get(kind, '')}".strip()
        raise UsageError(f"There is no {kind[:-1]} named '{name}'. {remedy}")
    target = found[name]
    try:
        return pkgutil.resolve_name(target) if isinstance(target, str) else target
    except (ImportError, AttributeError) as error:
        raise UsageError(
            f"The {kind[:-1]} '{name}' failed to load: {error}. Fix or reinstall its plugin."
        ) from error


def name_of(component: "Component") -> str:
    """The name that a component is registered under, or else its stored name or import path."""
    implementation = component.implementation()
    path = f"{implementation.__module__}:{implementation.__qualname__}"
    names = (n for n, t in registered(component.kind).items() if t in (implementation, path))
    return next(names, vars(implementation).get("stored_name") or path)


def options_model(kind: str, target: Any) -> "type[Component]":
    from debate.components.protocol import protocol_class
    from debate.components.tool import tool_class

    if kind == "tools":
        return tool_class(target)
    return protocol_class(target) if kind == "protocols" else target


def build(kind: str, entry: object, where: str | None = None) -> Any:
    """Make a component from config: a name, a mapping with its options, or a ready instance."""
    from debate.components.base import Component
    from debate.util.yaml_files import validate

    if isinstance(entry, Component):
        return entry
    where = where or kind[:-1]
    key = "provider" if kind == "backends" else "name"
    options = dict(entry) if isinstance(entry, Mapping) else {key: entry}
    name = options.pop(key, None)
    if not (isinstance(name, str) or callable(name)):
        raise UsageError(f"{where} needs a '{key}'. {suggest('', registered(kind))}")
    target = lookup(kind, name) if isinstance(name, str) else name
    model = options_model(kind, target)
    if not (isinstance(model, type) and issubclass(model, Component)):
        raise UsageError(f"{where} must name a subclass of debate.{kind[:-1].capitalize()}.")
    if missing := ", ".join(sorted(model.__abstractmethods__)):
        raise UsageError(f"{where}: the class {model.__name__} must define {missing}.")
    return validate(model, options, where)
