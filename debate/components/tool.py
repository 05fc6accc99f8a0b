"""Tools that debaters may call: typed functions, or classes where they have options."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, cast

from debate.components.base import Component
from debate.errors import UsageError

TIMEOUT_SECONDS = 60


class Tool(Component):
    """A tool with options of its own. One without any can be a plain function.

    Define `run`, sync or async. Its typed parameters are what the model fills in, and its
    docstring tells the model what the tool is for.
    """

    kind: ClassVar[str] = "tools"
    timeout: ClassVar[float | None] = TIMEOUT_SECONDS
    """How long one call may take before the model is told that it failed."""

    if TYPE_CHECKING:

        def run(self, *args: Any, **kwargs: Any) -> object: ...


@cache
def tool_class(target: Callable[..., object]) -> type[Tool]:
    """Make a function's class, which has no options. A class is returned as it is."""
    if inspect.isclass(target):
        return cast("type[Tool]", target)
    if not inspect.isroutine(target):
        raise UsageError(f"A tool must be a function or a subclass of debate.Tool, not {target!r}.")
    members = {"run": staticmethod(target), "implementation": lambda self: target}
    return type(target.__name__, (Tool,), members | {"__module__": __name__})
