"""A backend that is a plain function, for trying out protocols and judges."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar

from pydantic import Field, PositiveInt

from debate.backends.base import Backend, Capabilities
from debate.components.base import Later
from debate.components.code_identity import source_digest
from debate.errors import UsageError
from debate.records.calls import Reply, Request, digest


class FunctionBackend(Backend):
    """Calls a function, sync or async, from a `Request` to a string or a `Reply`."""

    stored_name: ClassVar[str] = "debate.function_backend:FunctionBackend"

    function: Callable[[Request], str | Reply | Awaitable[str | Reply]] = Field(exclude=True)
    scores: bool = False
    prefill: bool = False
    tools: Later[bool] = False
    max_images: Later[PositiveInt] = 1

    async def start(self) -> Capabilities:
        return Capabilities(
            scores=self.scores,
            prefill=self.prefill,
            revision=self.revision,
            max_images=self.max_images,
            tools=self.tools,
        )

    @property
    def revision(self) -> str:
        return _revision(self.function)

    async def complete(self, request: Request) -> Reply:
        reply: object = self.function(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if not isinstance(reply, str | Reply):
            raise UsageError(f"The function must return a str or a Reply, not {reply!r:.80}.")
        return Reply(text=reply) if isinstance(reply, str) else reply


def as_backend(entry: Any) -> Any:
    """Wrap an entry of `backends` if it is a function. Any other comes back as it is."""
    is_function = callable(entry) and not isinstance(entry, type)
    return FunctionBackend(function=entry) if is_function else entry


def _revision(function: Any) -> str:
    if isinstance(function, partial):
        bound = [*function.args, *function.keywords.values()]
        plain = [value for value in bound if type(value) in (str, int, float)]
        return digest([_revision(function.func), plain])
    owner = getattr(function, "__self__", None) if inspect.isroutine(function) else function
    # An object's text, such as a model's name, is its set-up. Its counts and lists are state.
    settings = {k: v for k, v in getattr(owner, "__dict__", {}).items() if type(v) is str}
    code = source_digest(function if inspect.isroutine(function) else type(function))
    return digest([code, settings])
