"""The one layer around every backend: cache, limits, timeouts, retries and cost."""

import asyncio
import hashlib
import time
import traceback

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from debate.backend import Backend, Capabilities
from debate.budget import Meter
from debate.call_cache import CallCache
from debate.calls import Reply, Request, digest
from debate.component import describe
from debate.errors import DebateError, ItemError, ServiceError, TransientError
from debate.replies import check_reply
from debate.text import valid_unicode
from debate.throttle import Throttle

MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 600
MAX_ERROR_CHARACTERS = 2000
# This many calls out of retries, with no success meanwhile, mean that the service is down.
OUTAGE_CALLS = 10
# A shorter key is a placeholder such as "none", and removing it would garble replies.
MIN_SECRET_LENGTH = 8

_IMAGE_PATHS = {"messages": {"__all__": {"image": {"path"}}}}


class Gateway:
    """A started backend, as agents reach it."""

    def __init__(
        self,
        name: str,
        backend: Backend,
        capabilities: Capabilities,
        cache: CallCache,
        meter: Meter,
    ) -> None:
        self.name = name
        self.model = backend.model
        self.capabilities = capabilities
        self._backend = backend
        self._cache = cache
        self._meter = meter
        self._identity = digest([describe(backend, identity=True), capabilities.revision])
        self._throttle = Throttle(backend)
        self._secrets = [key for key in backend.secrets() if len(key) >= MIN_SECRET_LENGTH]
        self._jitter = wait_random_exponential(backend.backoff, MAX_BACKOFF_SECONDS)
        self._in_flight: dict[str, asyncio.Event] = {}
        self._successes = 0
        self._given_up = 0

    async def ask(self, request: Request) -> tuple[str, Reply, bool]:
        """The call's key, its reply, and whether the reply was already stored."""
        content = self._identity + request.model_dump_json(exclude=_IMAGE_PATHS)
        key = hashlib.sha256(content.encode()).hexdigest()[:32]
        while key in self._in_flight:
            await self._in_flight[key].wait()
        if (reply := self._cache.get(key)) is not None:
            self._meter.cached_calls += 1
            return key, self._priced(reply), True
        self._in_flight[key] = asyncio.Event()
        try:
            reply = self._priced(await self._with_retries(request))
            try:
                check_reply(request, reply)
                self._cache.put(
                    key, self.name, request.model_dump_json(exclude_defaults=True), reply
                )
            finally:
                self._charge(request, reply)
        finally:
            self._in_flight.pop(key).set()
        return key, reply, False

    def cost(self, input_tokens: int | None, output_tokens: int | None) -> float | None:
        """US dollars, or None where the price or the counts are unknown."""
        if input_tokens is None or output_tokens is None:
            return 0 if self.cost(1, 1) == 0 else None
        if self._backend.price:
            return self._backend.price.of(input_tokens, output_tokens)
        return self._backend.list_price(input_tokens, output_tokens)

    def _priced(self, reply: Reply) -> Reply:
        if reply.cost is not None and self._backend.price is None:
            return reply
        return reply.model_copy(update={"cost": self.cost(reply.input_tokens, reply.output_tokens)})

    def _charge(self, request: Request, reply: Reply) -> None:
        read = reply.input_tokens or request.estimate_input_tokens()
        written = reply.output_tokens or len(reply.text) // 4
        usd = reply.cost if reply.cost is not None else self.cost(read, written)
        self._meter.charge(self.name, reply.usage, read + written, usd or 0)

    async def _with_retries(self, request: Request) -> Reply:
        successes = self._successes
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(self._backend.retries + 1),
            wait=self._wait,
            reraise=True,
        )
        try:
            reply: Reply = await retrying(self._attempt, request)
        except TransientError as error:
            tries = f"{error} (tried {self._backend.retries + 1} times)"
            self._given_up += self._successes == successes
            if self._given_up >= OUTAGE_CALLS:
                raise ServiceError(
                    f"Every call is failing. {tries}. Run the same command again once it is up."
                ) from None
            raise ItemError(tries) from None
        self._successes += 1
        self._given_up = 0
        return reply

    def _wait(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = max(0, error.retry_after or 0) if isinstance(error, TransientError) else 0
        if asked > MAX_RETRY_AFTER_SECONDS:
            raise ServiceError(
                f"{error} It asks for a wait of {asked:.0f} s. Run the same command again then."
            )
        return asked + self._jitter(state)

    async def _attempt(self, request: Request) -> Reply:
        async with self._throttle.attempt(request.estimate_input_tokens() + request.max_tokens):
            started = time.perf_counter()
            try:
                async with asyncio.timeout(self._backend.timeout):
                    reply = await self._backend.complete(request)
                text = self._redact(reply.text)
            except Exception as error:
                failure = self._safe_error(error)
            else:
                seconds = time.perf_counter() - started if reply.seconds is None else reply.seconds
                return reply.model_copy(update={"text": text, "seconds": seconds})
            # Raised out here, so that it has no chain back to an SDK's error and its headers.
            raise failure

    def _safe_error(self, error: Exception) -> DebateError:
        """A copy of the error that names the backend and holds no secret."""
        if isinstance(error, TimeoutError):
            error = TransientError(f"No reply within the timeout of {self._backend.timeout} s.")
        elif not isinstance(error, DebateError):
            error = ItemError("".join(traceback.format_exception_only(error)).strip())
        message = f"Backend '{self.name}': {self._redact(str(error))[:MAX_ERROR_CHARACTERS]}"
        if isinstance(error, TransientError):
            return TransientError(
                message, retry_after=error.retry_after, overloaded=error.overloaded
            )
        return type(error)(message)

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return valid_unicode(text)
