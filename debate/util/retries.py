"""The loop that tries again after a fault that may pass."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import TypeVar

from debate.errors import TransientError

T = TypeVar("T")

MAX_RETRY_AFTER_SECONDS = 600
# The longest waits, as multiples of `backoff`. By default, a stall outlasts a one-minute quota.
MAX_BACKOFF = 16
MAX_STALLED_BACKOFF = 60
FREE_ATTEMPTS_PER_RETRY = 10


async def with_retries(
    attempt: Callable[[], Awaitable[T]],
    *,
    retries: int,
    backoff: float,
    successes: Callable[[], int] = int,
) -> T:
    """Repeat an attempt after each `TransientError`, and raise the last one when retries run out.

    A `retry_after` is honoured, unless it is over the limit, which ends the retries at once.
    `successes` counts the service's other calls that got through. Being turned away while that
    count grows uses up no retry.
    """
    seen, tries, free = successes(), 0, 0
    while True:
        try:
            return await attempt()
        except TransientError as error:
            stalled, seen, tries = seen == successes(), successes(), tries + 1
            if error.overloaded and not stalled:
                free = min(free + 1, retries * FREE_ATTEMPTS_PER_RETRY)
            if (asked := max(0, error.retry_after or 0)) > MAX_RETRY_AFTER_SECONDS:
                raise
            if tries - free > retries:
                error.args = (f"{error} (tried {tries} times)",)
                raise
            if error.overloaded and stalled and not asked:
                factor = min(2 ** (tries - 1), MAX_STALLED_BACKOFF) * random.uniform(0.5, 1)
            else:
                factor = min(2 ** (tries - 1), MAX_BACKOFF) * random.random()
        await asyncio.sleep(asked + backoff * factor)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a service asks to be left alone."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
