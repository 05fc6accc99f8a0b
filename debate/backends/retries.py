"""When a failed call is tried again, and when a service counts as down."""

import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from debate.backends.base import Backend
from debate.errors import ItemError, ServiceError, TransientError
from debate.records.calls import Reply

MAX_RETRY_AFTER_SECONDS = 600
# The longest waits, as multiples of `backoff`. By default, a stall outlasts a one-minute quota.
MAX_BACKOFF = 16
MAX_STALLED_BACKOFF = 60
FREE_ATTEMPTS_PER_RETRY = 10
# This many calls out of retries, with no success meanwhile, mean that the service is down.
OUTAGE_CALLS = 10


class Retrier:
    """Retries for all the calls to one backend."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.successes = 0
        self._given_up = 0

    async def call(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        successes, tries = self.successes, _Tries(self)
        try:
            reply = await _with_retries(attempt, tries)
        except TransientError as error:
            failure = f"{error} (tried {tries.count} times)"
            self._given_up += self.successes == successes
            if self._given_up >= OUTAGE_CALLS:
                raise outage(failure) from None
            raise ItemError(failure) from None
        self.successes += 1
        self._given_up = 0
        return reply


async def _with_retries(attempt: Callable[[], Awaitable[Reply]], tries: "_Tries") -> Reply:
    """Tenacity takes over at the first failure, since setting it up is a twentieth of a call."""
    try:
        return await attempt()
    except TransientError as error:
        unreported = [error]

    async def again() -> Reply:
        if unreported:
            raise unreported.pop()
        return await attempt()

    transient = retry_if_exception_type(TransientError)
    retrying = AsyncRetrying(retry=transient, stop=tries.stop, wait=tries.wait, reraise=True)
    return await retrying(again)


def outage(failure: str) -> ServiceError:
    return ServiceError(
        f"Every call is failing. {failure.rstrip('.')}. Run the same command again once it is up."
    )


class _Tries:
    """One call's failures. Being turned away while others get through uses up no retry."""

    def __init__(self, retrier: Retrier) -> None:
        self._retrier = retrier
        self._successes = retrier.successes
        self._free = 0
        self.count = 0

    def wait(self, state: RetryCallState) -> float:
        """Tenacity calls this after each failure, before `stop`."""
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, TransientError)
        backend = self._retrier.backend
        stalled = self._successes == self._retrier.successes
        self._successes, self.count = self._retrier.successes, state.attempt_number
        if error.overloaded and not stalled:
            self._free = min(self._free + 1, backend.retries * FREE_ATTEMPTS_PER_RETRY)
        asked = max(0, error.retry_after or 0)
        if asked > MAX_RETRY_AFTER_SECONDS:
            raise ServiceError(
                f"{error} It asks for a wait of {asked:.0f} s. Run the same command again then."
            )
        doubled: int = 2 ** (self.count - 1)
        if error.overloaded and stalled and not asked:
            return backend.backoff * min(doubled, MAX_STALLED_BACKOFF) * random.uniform(0.5, 1)
        return asked + backend.backoff * min(doubled, MAX_BACKOFF) * random.random()

    def stop(self, state: RetryCallState) -> bool:
        return state.attempt_number - self._free > self._retrier.backend.retries
