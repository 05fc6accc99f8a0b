"""When a service counts as down."""

from collections.abc import Awaitable, Callable

from debate.backends.base import Backend
from debate.errors import ItemError, ServiceError, TransientError
from debate.records.calls import Reply
from debate.util.retries import MAX_RETRY_AFTER_SECONDS, with_retries

# This many calls out of retries, with no success meanwhile, mean that the service is down.
OUTAGE_CALLS = 10


class Retrier:
    """Retries the calls to one backend, and stops the run when none gets through."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._successes = self._given_up = 0

    async def call(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        before, backend = self._successes, self._backend
        try:
            reply = await with_retries(
                attempt,
                retries=backend.retries,
                backoff=backend.backoff,
                successes=lambda: self._successes,
            )
        except TransientError as error:
            if (asked := error.retry_after or 0) > MAX_RETRY_AFTER_SECONDS:
                raise ServiceError(
                    f"{error} It asks for a wait of {asked:.0f} s. Run the same command again then."
                ) from None
            self._given_up += self._successes == before
            if self._given_up >= OUTAGE_CALLS:
                raise outage(str(error)) from None
            raise ItemError(str(error)) from None
        self._successes += 1
        self._given_up = 0
        return reply


def outage(failure: str) -> ServiceError:
    return ServiceError(
        f"Every call is failing. {failure.rstrip('.')}. Run the same command again once it is up."
    )
