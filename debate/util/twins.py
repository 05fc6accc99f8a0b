"""Making work wait for its twin, whose outcome it can then reuse."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Twins:
    """Lets one task at a time hold each key."""

    def __init__(self) -> None:
        self._under_way: dict[str, asyncio.Event] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._under_way

    @asynccontextmanager
    async def alone(self, key: str) -> AsyncIterator[None]:
        """Wait until no other task holds the key, and hold it for the block."""
        while key in self._under_way:
            await self._under_way[key].wait()
        self._under_way[key] = asyncio.Event()
        try:
            yield
        finally:
            self._under_way.pop(key).set()
