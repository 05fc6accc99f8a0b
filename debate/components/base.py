"""The base of everything that config can name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict

T = TypeVar("T")

Operational = Annotated[T, "operational"]
"""Marks an option that can't affect a reply, so a rerun may change it."""

Later = Annotated[T, "later"]
"""Marks an option that is newer than stored runs. It is in a call's key only when it is set."""

BackendName = Annotated[str | None, "backend"]
"""A key of `backends` in the config. None is the first debater's backend."""

config_folder: ContextVar[Path | None] = ContextVar("config_folder", default=None)


@contextmanager
def paths_from(folder: Path) -> Iterator[None]:
    """Components that are built meanwhile take their paths from this folder."""
    token = config_folder.set(folder)
    try:
        yield
    finally:
        config_folder.reset(token)


def _beside_config(path: Path) -> Path:
    return ((config_folder.get() or Path()) / path.expanduser()).resolve()


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""A path that starts from the config file's folder."""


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
    stored_name: ClassVar[str | None] = None
    """What runs call this very class if no plugin registers it. None is its import path."""
    interactive: ClassVar[bool] = False
    """It talks to a person at the terminal, so a run takes one item at a time and shows no bar."""

    async def close(self) -> None:
        """Release what it holds. Called once, at the end of a run."""

    def fingerprint(self) -> str | None:
        """A hash of any files that shape its output, so that new ones get no stale results."""
        return None

    def stored_options(self) -> dict[str, Any]:
        """Values that stand in for its options' own in a call's key and in a run's identity."""
        return {}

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
