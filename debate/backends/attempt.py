"""One attempt at a call, wherever the backend runs."""

import asyncio
import time

from debate.backends.base import Backend
from debate.errors import TransientError
from debate.records.calls import Reply, Request
from debate.util.secrets import safe_error


async def attempt(backend: Backend, request: Request) -> Reply:
    """Call `complete` within the backend's timeout, and time it. Errors carry no secret."""
    started = time.perf_counter()
    try:
        async with asyncio.timeout(backend.timeout):
            reply = await backend.complete(request)
        if not isinstance(reply, Reply):
            raise TypeError(f"complete must return a Reply, not {type(reply).__name__}")
    except Exception as error:
        late = TransientError(f"No reply within the timeout of {backend.timeout} s.")
        failure = safe_error(late if isinstance(error, TimeoutError) else error, backend.secrets())
    else:
        if reply.seconds is None:
            return reply.model_copy(update={"seconds": time.perf_counter() - started})
        return reply
    raise failure
