"""The one layer around every backend: cache, limits, timeouts, retries and cost."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial

from debate.backends.attempt import attempt
from debate.backends.base import Backend, Capabilities
from debate.backends.keys import backend_identity, call_key
from debate.backends.reply_checks import check_reply
from debate.backends.retries import Retrier
from debate.backends.throttle import Throttle
from debate.errors import Refusal
from debate.records.calls import Caller, Reply, Request
from debate.store.budget import Meter
from debate.store.call_cache import CallCache
from debate.util.secrets import redact, safe_error
from debate.util.twins import Twins


class Gateway:
    """A started backend, as agents reach it. `replicas` stands in for its `complete`."""

    def __init__(
        self,
        name: str,
        backend: Backend,
        capabilities: Capabilities,
        cache: CallCache,
        meter: Meter,
        replicas: Callable[[Request], Awaitable[Reply]] | None = None,
    ) -> None:
        self.name = name
        self.model = backend.model
        self.capabilities = capabilities
        self._backend = backend
        self._cache = cache
        self._meter = meter
        self._identity = backend_identity(name, backend, capabilities.revision)
        self._complete = replicas or partial(attempt, backend)
        # Each replica keeps to the concurrency itself.
        limits = backend.model_copy(update={"concurrency": sys.maxsize}) if replicas else backend
        self._throttle = Throttle(limits)
        self._retrier = Retrier(backend)
        self._secrets = backend.secrets()
        self._twins = Twins()

    async def ask(self, request: Request, caller: Caller) -> tuple[str, Reply, bool]:
        """The call's key, its reply, and whether the reply was already stored."""
        key = call_key(self._identity, request)
        async with self._twins.alone(key):
            if (reply := self._cache.get(key, caller)) is not None:
                self._meter.cached_calls += 1
                return key, self._priced(reply), True
            reply = self._priced(await self._retrier.call(partial(self._attempt, request)))
            # Even an unusable reply was paid for.
            self._charge(request, reply)
            reply = check_reply(request, reply)
            self._cache.put(
                key, self.name, request.model_dump_json(exclude_defaults=True), reply, caller
            )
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

    async def _attempt(self, request: Request) -> Reply:
        async with self._throttle.attempt(request.estimate_input_tokens() + request.max_tokens):
            try:
                reply = await self._complete(request)
            except Exception as error:
                failure = safe_error(error, self._secrets, f"Backend '{self.name}': ")
            else:
                return reply.model_copy(update={"text": redact(reply.text, self._secrets)})
            if isinstance(failure, Refusal):
                # Stored like any reply, so that it is never asked again.
                return Reply(refusal=str(failure), input_tokens=0, output_tokens=0, cost=0)
            raise failure
