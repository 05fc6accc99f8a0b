"""The one layer around every backend: cache, budget, limits, timeouts, retries and cost."""

import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from debate.backends.attempt import attempt
from debate.backends.base import Backend, Capabilities
from debate.backends.clusters import item_scope
from debate.backends.deferral import Deferral
from debate.backends.keys import backend_identity, call_key
from debate.backends.prompt_cache import PromptCache
from debate.backends.reply_checks import check_reply
from debate.backends.retries import Retrier
from debate.backends.spans import call_span
from debate.backends.throttle import Throttle
from debate.errors import Refusal
from debate.records.calls import CHARACTERS_PER_TOKEN, Caller, Reply, Request
from debate.store.budget import Meter, Spend
from debate.store.call_cache import CallCache
from debate.util.secrets import redact, safe_error
from debate.util.twins import Twins

# The fields of a reply that make its price differ from the usual one.
USUAL_PRICE = {"cost": None, "tier": None, "cache_read_tokens": 0, "cache_write_tokens": 0}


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
        self.backend = backend
        self.identity = backend_identity(name, backend, capabilities.revision)
        self.prompt_cache = PromptCache(backend)
        self.deferral: Deferral | None = None
        """A run sets this where calls may wait for a batch."""
        self.gave_scores = False
        """Whether any reply so far, new or stored, has had probabilities."""
        self._cache = cache
        self._meter = meter
        self._complete = replicas or partial(attempt, backend)
        # Each replica keeps to the concurrency itself.
        limits = backend.model_copy(update={"concurrency": sys.maxsize}) if replicas else backend
        self._throttle = Throttle(limits)
        self._retrier = Retrier(backend)
        self._secrets = backend.secrets()
        self._twins = Twins()
        self._warned = False

    async def ask(self, request: Request, caller: Caller) -> tuple[str, Reply, bool]:
        """The call's key, its reply, and whether the reply was already stored."""
        key = call_key(self.identity, request)
        if reply := self._stored(key, caller):
            return key, reply, True
        if self.deferral:
            with self.deferral.unless_deferred(key, request, caller):
                return await self._call(key, request, caller)
        if not self._warned and self.backend.tier_for(request) == "batch":
            self._warned = True
            logging.getLogger("debate").warning(
                f"Only a run's own items can wait for a batch, so these calls to '{self.name}' are "
                "ordinary ones, at the ordinary price."
            )
        return await self._call(key, request, caller)

    async def _call(self, key: str, request: Request, caller: Caller) -> tuple[str, Reply, bool]:
        # The budget comes first, so that no call waits for a twin that waits for the budget.
        async with self._reserved(request), self._twins.alone(key):
            if reply := self._stored(key, caller):
                return key, reply, True
            async with self.prompt_cache.plan(request, caller) as plan:
                with call_span(self.backend, request, caller) as trace:
                    reply = await self._retrier.call(partial(self._attempt, plan.request))
                    reply = self.charge(request, reply)
                    trace(reply)
            return key, self.keep(key, request, reply, caller), False

    def cost(self, input_tokens: int | None, output_tokens: int | None) -> float | None:
        """US dollars at the usual price, or None where the price or the counts are unknown."""
        return self.backend.cost_of(Reply(input_tokens=input_tokens, output_tokens=output_tokens))

    def most_for(self, request: Request, tier: str | None = None) -> Spend:
        """What a call takes if it uses its whole token cap, and reads nothing from a cache."""
        read, written = self.backend.count_input(request), self.backend.max_output(request)
        usd = self.backend.cost_of(Reply(input_tokens=read, output_tokens=written, tier=tier))
        return Spend(1, read + written, usd or 0)

    def charge(self, request: Request, reply: Reply) -> Reply:
        """Count a reply that was paid for, usable or not. It comes back priced, with no secret."""
        cost, read, written = self.backend.cost_of(reply), reply.input_tokens, reply.output_tokens
        read = self.backend.count_input(request) if read is None else read
        written = len(reply.text) // CHARACTERS_PER_TOKEN if written is None else written
        spend = Spend(1, read + written, (self.cost(read, written) if cost is None else cost) or 0)
        if cost and (reply.tier or reply.cache_read_tokens or reply.cache_write_tokens):
            usual = self.backend.cost_of(reply.model_copy(update=USUAL_PRICE))
            self._meter.saved += 0 if usual is None else usual - cost
        if self._meter.limits and reply.tier != "batch":
            expected = self.backend.count_input(request), self.backend.max_output(request)
            self._meter.allow_for(max(read / max(expected[0], 1), written / max(expected[1], 1)))
        reply = reply.model_copy(
            update={
                "text": redact(reply.text, self._secrets),
                "refusal": reply.refusal and redact(reply.refusal, self._secrets),
                "cost": cost,
            }
        )
        self._meter.charge(self.name, reply.usage, spend)
        return reply

    def keep(self, key: str, request: Request, reply: Reply, caller: Caller) -> Reply:
        """Store a reply, or raise the `ItemError` that says why it is unusable."""
        reply = check_reply(request, reply)
        self.gave_scores |= bool(reply.scores or reply.question_scores)
        asked = request.model_dump_json(exclude_defaults=True)
        self._cache.put(key, self.name, asked, reply, caller)
        return reply

    def _stored(self, key: str, caller: Caller) -> Reply | None:
        if (reply := self._cache.get(key, caller)) is None:
            return None
        self._meter.cached_calls += 1
        self.gave_scores |= bool(reply.scores or reply.question_scores)
        if self.deferral:
            self.deferral.store.use(key)
        return reply.model_copy(update={"cost": self.backend.cost_of(reply)})

    @asynccontextmanager
    async def _reserved(self, request: Request) -> AsyncIterator[None]:
        if not self._meter.limits:
            yield
            return
        with item_scope() as item:
            async with self._meter.reserve(item, self.most_for(request)):
                yield

    async def _attempt(self, request: Request) -> Reply:
        paced = self.backend.tokens_per_minute
        tokens = self.backend.count_input(request) + request.max_tokens if paced else 0
        async with self._throttle.attempt(tokens):
            try:
                return await self._complete(request)
            except Exception as error:
                failure = safe_error(error, self._secrets, f"Backend '{self.name}': ")
            if isinstance(failure, Refusal):
                return unbilled_refusal(failure)
            raise failure


def unbilled_refusal(refusal: Refusal) -> Reply:
    """A refusal that came as an error, in the form that is stored so that it isn't asked again."""
    return Reply(refusal=str(refusal), input_tokens=0, output_tokens=0, cost=0)
