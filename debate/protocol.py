"""Turning a protocol, which is a plain async function, into a component with options."""

import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, ClassVar, get_type_hints

from pydantic import create_model

from debate.component import Component
from debate.errors import UsageError
from debate.floor import Debate


class Protocol(Component):
    """A protocol function with values for its options."""

    kind: ClassVar[str] = "protocols"
    _function: ClassVar[Callable[..., Awaitable[object]]]

    def implementation(self) -> Any:
        return type(self)._function

    async def hold(self, debate: Debate) -> None:
        await self.implementation()(debate, **dict(self))


@cache
def protocol_class(function: Callable[..., Awaitable[object]]) -> type[Protocol]:
    """The options are the parameters after the first, with their annotations and defaults."""
    if not inspect.iscoroutinefunction(function):
        raise UsageError(f"The protocol {function!r} must be an `async def` function.")
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        option.name: (
            hints.get(option.name, Any),
            ... if option.default is option.empty else option.default,
        )
        for option in list(inspect.signature(function).parameters.values())[1:]
    }
    model: type[Protocol] = create_model(function.__name__, __base__=Protocol, **fields)
    model._function = function
    return model
