"""A backend that is a plain function, for trying out protocols and judges."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import Field

from debate.backend import Backend, Capabilities
from debate.calls import Reply, Request
from debate.component import source_digest


class FunctionBackend(Backend):
    """Calls a function, sync or async, from a `Request` to a string or a `Reply`."""

    function: Callable[[Request], str | Reply | Awaitable[str | Reply]] = Field(exclude=True)
    scores: bool = False
    prefill: bool = False

    async def start(self) -> Capabilities:
        function: Any = self.function
        return Capabilities(
            scores=self.scores,
            prefill=self.prefill,
            revision=source_digest(function if inspect.isroutine(function) else type(function)),
        )

    async def complete(self, request: Request) -> Reply:
        reply = self.function(request)
        if not isinstance(reply, str | Reply):
            reply = await reply
        return Reply(text=reply) if isinstance(reply, str) else reply
