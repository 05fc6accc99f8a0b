"""A component as one replica runs it."""

import asyncio
from contextvars import Context
from importlib.metadata import version
from typing import Any

from debate.backends.attempt import attempt
from debate.backends.base import Backend, Capabilities
from debate.backends.function import FunctionBackend
from debate.components.code_identity import is_built_in, source_digest, toolkit_digest
from debate.components.replicas import Replicable
from debate.errors import ServiceError
from debate.util.secrets import safe_error

COMPLETE = "complete"


class LocalWork:
    """A backend runs whole. Other components run only their batchers, since a `Case` stays home."""

    def __init__(self, component: Replicable) -> None:
        self._component = component
        self._slots = asyncio.Semaphore(getattr(component, "concurrency", 1))

    async def start(self) -> Capabilities | None:
        if not isinstance(backend := self._component, Backend):
            return None
        try:
            capabilities = await backend.start()
        except Exception as error:
            raise safe_error(error, backend.secrets(), unexpected=ServiceError) from None
        # A function's revision is that of its source, which only the driver is sure to have.
        return None if isinstance(backend, FunctionBackend) else capabilities

    async def call(self, name: str, value: Any) -> Any:
        """A backend's reply to a request, or the output of the batcher with this name."""
        if name == COMPLETE and isinstance(self._component, Backend):
            # The limits hold here, so that waiting for a busy or restarting replica is no timeout.
            async with self._slots:
                return await attempt(self._component, value)
        return await self._component.batchers()[name](value)

    async def close(self) -> None:
        await self._component.close()


def code_versions(component: Replicable | None = None) -> dict[str, str]:
    """The installed code that must be the same wherever a component runs."""
    versions = {"debate-toolkit": f"{version('debate-toolkit')} (source {toolkit_digest()[:8]})"}
    kind = type(component)
    installed = kind.__module__ != "__main__" and "<" not in kind.__qualname__
    if component and installed and not is_built_in(kind):
        # An empty context has none of the digests that a run remembers.
        versions[kind.__module__] = Context().run(source_digest, kind)
    return versions
