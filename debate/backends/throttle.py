"""How fast one backend is called: its configured limits, lowered while it is overloaded."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiolimiter import AsyncLimiter

from debate.backends.base import Backend
from debate.backends.retries import OUTAGE_CALLS, outage
from debate.errors import TransientError
from debate.util.retries import MAX_RETRY_AFTER_SECONDS

# The limit holds still where one attempt in eleven is turned away, so stray 429s cost nothing.
RECOVERY_PER_SUCCESS = 0.1
MAX_RATE_SLOWDOWN = 4


class Throttle:
    """Allows one call fewer in flight for each that is turned away, and regains it with success.

    Once it is down to one call, a `Retry-After` pauses them all.
    """

    def __init__(self, backend: Backend) -> None:
        self._ceiling = backend.concurrency
        self.limit = float(backend.concurrency)
        self._running = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._pauses = 0
        self._max_pauses = backend.retries + OUTAGE_CALLS
        requests, tokens = backend.requests_per_minute, backend.tokens_per_minute
        # Evenly spaced, since services enforce a minute's limit second by second.
        self._requests = AsyncLimiter(1, 60 / requests) if requests else None
        self._tokens = AsyncLimiter(tokens, 60) if tokens else None

    @asynccontextmanager
    async def attempt(self, tokens: int) -> AsyncIterator[None]:
        await self._take_slot()
        try:
            await self._pace(tokens)
            yield
            self.limit = min(self._ceiling, self.limit + RECOVERY_PER_SUCCESS)
            self._pauses = 0
        except TransientError as error:
            if error.overloaded:
                self.limit = max(1, self.limit - 1)
                if self.limit < 2 and error.retry_after:
                    self._pause(error)
            raise
        finally:
            self._release()

    def _pause(self, error: TransientError) -> None:
        self._pauses += 1
        if self._pauses > self._max_pauses:
            raise outage(str(error)) from None
        wait = min(error.retry_after or 0, MAX_RETRY_AFTER_SECONDS)
        self._paused_until = time.monotonic() + wait

    async def _pace(self, tokens: int) -> None:
        if (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        slowdown = min(MAX_RATE_SLOWDOWN, round(self._ceiling / self.limit))
        if self._requests:
            for _ in range(slowdown):
                await self._requests.acquire()
        if self._tokens:
            await self._tokens.acquire(min(tokens * slowdown, self._tokens.max_rate))

    async def _take_slot(self) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._release()
            raise

    def _release(self) -> None:
        self._running -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._running < int(self.limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._running += 1
                turn.set_result(None)
