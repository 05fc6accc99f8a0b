"""The base of everything that config can name."""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python

T = TypeVar("T")

Operational = Annotated[T, "operational"]
"""Marks an option that can't affect a reply, so a rerun may change it."""

BackendName = Annotated[str | None, "backend"]
"""A key of `backends` in the config. None is the first debater's backend."""


class Options(BaseModel):
    """A section of config: unknown keys are errors, and errors never echo a value."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=False,
        allow_inf_nan=False,
    )


class Component(Options):
    """A plugin class. Its pydantic fields are its options; keep state in `_private` attributes."""

    kind: ClassVar[str]
    """Its hook, less the `debate_` prefix."""
    name_key: ClassVar[str] = "name"

    async def close(self) -> None:
        """Release what it holds. Called once, at the end of a run."""

    def implementation(self) -> Any:
        """The object that its plugin registered."""
        return type(self)


def walk(value: object) -> Iterator[Component]:
    """Every component in a value, including those that other components hold."""
    if isinstance(value, Component):
        yield value
        value = [getattr(value, field) for field in type(value).model_fields]
    if isinstance(value, list | tuple):
        for part in value:
            yield from walk(part)


def backend_names(value: object) -> set[str | None]:
    """The backends that the components in a value ask for."""
    return {
        getattr(component, name)
        for component in walk(value)
        for name, field in type(component).model_fields.items()
        if "backend" in field.metadata
    }


def describe(value: object, *, identity: bool = False) -> Any:
    """Options as JSON data, with secrets masked. `identity` leaves out the operational ones."""
    from debate.registry import name_of

    if isinstance(value, Options):
        named = {value.name_key: name_of(value)} if isinstance(value, Component) else {}
        return named | {
            name: describe(getattr(value, name), identity=identity)
            for name, field in type(value).model_fields.items()
            if not field.exclude and not (identity and "operational" in field.metadata)
        }
    if isinstance(value, dict):
        return {str(key): describe(part, identity=identity) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [describe(part, identity=identity) for part in value]
    return to_jsonable_python(value, fallback=lambda unknown: type(unknown).__qualname__)


def source_digest(implementation: Any) -> str:
    """A hash of the code behind a component, so that an edited plugin gets no stale results."""
    module = implementation.__module__
    package = sys.modules.get(module.partition(".")[0])
    if loaded_from_file := getattr(package, "__source_digest__", None):
        return f"{implementation.__qualname__}@{loaded_from_file}"
    if module != "__main__" and (file := getattr(package, "__file__", None)):
        # The name tells apart two functions of one module.
        return f"{implementation.__qualname__}@{_package_digest(Path(file))}"
    # A script or notebook changes for many reasons; only the component's own code counts.
    members = (
        vars(implementation).values() if isinstance(implementation, type) else [implementation]
    )
    codes = [member.__code__ for member in members if hasattr(member, "__code__")]
    return hashlib.sha256(repr([_instructions(code) for code in codes]).encode()).hexdigest()[:16]


def _instructions(value: Any) -> object:
    if hasattr(value, "co_code"):
        return value.co_code, value.co_names, [_instructions(part) for part in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


@cache
def _package_digest(path: Path) -> str:
    files = sorted(path.parent.rglob("*.py")) if path.name == "__init__.py" else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
