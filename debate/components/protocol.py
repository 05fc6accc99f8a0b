"""Turning a protocol, which is a plain async function, into a component with options."""

import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, ClassVar, get_type_hints

from pydantic import PydanticUserError, create_model

from debate.components.base import Component
from debate.errors import UsageError


class Protocol(Component):
    """A protocol function with values for its options."""

    kind: ClassVar[str] = "protocols"
    _function: ClassVar[Callable[..., Awaitable[object]]]

    def implementation(self) -> Any:
        return type(self)._function


@cache
def protocol_class(function: Callable[..., Awaitable[object]]) -> type[Protocol]:
    """Make a protocol's class, whose options are the function's parameters after the first."""
    if not inspect.iscoroutinefunction(function):
        name = getattr(function, "__name__", function)
        raise UsageError(f"The protocol {name} must be an `async def` function.")
    where = f"The protocol {function.__name__}"
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters:
        raise UsageError(f"{where} must take the floor as its first parameter.")
    for option in parameters[1:]:
        if option.kind not in (option.POSITIONAL_OR_KEYWORD, option.KEYWORD_ONLY):
            raise UsageError(f"{where} can't take `{option}`. Give each option its own name.")
        if option.name == "name" or option.name[0] == "_" or hasattr(Protocol, option.name):
            raise UsageError(f"{where} can't have an option named '{option.name}'. Rename it.")
    try:
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {option.name: _field(option, hints) for option in parameters[1:]}
        model: type[Protocol] = create_model(function.__name__, __base__=Protocol, **fields)
    except (NameError, PydanticUserError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise UsageError(f"{where} has an annotation that config can't fill: {cause}.") from error
    model._function = function
    return model


def _field(option: inspect.Parameter, hints: dict[str, Any]) -> tuple[Any, Any]:
    """An option without an annotation takes the type of its default."""
    plain = isinstance(option.default, bool | int | float | str)
    annotation = hints.get(option.name, type(option.default) if plain else Any)
    return annotation, ... if option.default is option.empty else option.default
