"""Sending one backend's deferred calls in batches, and bringing their replies back."""

import logging
import secrets
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count, islice
from typing import IO, Any, TypeVar

from debate.backends.base import Backend
from debate.backends.batch_service import BatchService, BatchStatus
from debate.backends.gateway import Gateway, unbilled_refusal
from debate.backends.http.failures import client_error
from debate.backends.spans import call_span
from debate.errors import (
    DebateError,
    Deferred,
    ItemError,
    Refusal,
    ServiceError,
    StorageError,
    TransientError,
)
from debate.records.calls import Message, Reply, Request
from debate.store.batches import Batch, BatchStore, DeferredCall
from debate.store.budget import Meter, Spend
from debate.util.retries import with_retries
from debate.util.secrets import safe_error

T = TypeVar("T")

MAX_TRIES = 3
QUICK_RETRIES = 3
# Where the account's queue is short, more batches at once would only be turned away.
MAX_CAPPED_BATCHES = 8
# In multiples of `backoff`: by default, a batch that is still unlisted after a minute was not made.
LISTING_DELAY = 120

log = logging.getLogger("debate")
_ERASED = Request(messages=(Message(text=""),))


class Courier:
    """Moves batches between a run and a provider. Each step is stored before the next is taken."""

    def __init__(
        self, gateway: Gateway, service: BatchService, store: BatchStore, meter: Meter
    ) -> None:
        self.service = service
        self.backend = gateway.backend
        self.received = 0
        """How many replies it has stored."""
        self._gateway = gateway
        self._store = store
        self._meter = meter

    async def send(self) -> str | None:
        """Send the wanted calls that the budget has room for. Returns the limit that had none."""
        cap = self._cap()
        for _ in range(MAX_CAPPED_BATCHES) if cap else count():
            batch = Batch(tag=secrets.token_hex(8), backend=self._gateway.name, cap=cap)
            with tempfile.TemporaryFile() as lines:
                packed, stopped_by = self._pack(batch, lines)
                if packed:
                    await self._submit(batch, packed, lines)
            # After a fault in sending, the rest wait for the next step.
            if stopped_by or batch.id is None:
                return stopped_by
        return None

    async def follow(self, batch: Batch) -> BatchStatus | None:
        """Take a batch as far as it can go now. Returns its status, if this collected it."""
        status = None
        if batch.stage == "open" and not await self._confirm(batch):
            return None
        if batch.stage == "open":
            status = await self._ask(lambda: self.service.status(str(batch.id)))
            batch.status = status.words
            if not status.ended:
                self._store.save(batch)
                return None
            await self._ask(lambda: self._collect(batch))
            batch.too_large = status.too_large
            self._release(batch, status.words, count_try=not (status.cancelled or status.problem))
            if self._gateway.deferral:
                self._gateway.deferral.remember()
        try:
            await self._ask(lambda: self.service.delete(batch))
        except TransientError:
            raise
        except DebateError as error:
            log.warning(f"The provider may keep the batch {batch.id or batch.tag}. {error}")
        batch.stage = "closed"
        self._store.save(batch)
        # Smaller batches may fit where this one didn't, or the same once the others have ended.
        may_fit = batch.too_large and not (batch.alone and batch.calls == 1)
        if status and status.problem and not may_fit:
            problem = ServiceError(f"The provider rejected the batch {batch.id}: {status.problem}")
            raise self._safe(problem)
        return status

    def _cap(self) -> int | None:
        """Halve batches while the account's queue is too short for one, then let them grow."""
        firsts = [b for b in self._store.batches() if b.alone and b.backend == self._gateway.name]
        if firsts and firsts[-1].too_large:
            return firsts[-1].calls // 2 or None
        grown = 2 * firsts[-1].cap if firsts and firsts[-1].cap else None
        return grown if grown and grown < self.service.max_calls else None

    def _pack(self, batch: Batch, lines: IO[bytes]) -> tuple[dict[str, Spend], str | None]:
        """Write one batch's lines. Returns their reservations, and any limit that cut it short."""
        packed: dict[str, Spend] = {}
        total = Spend()
        for call in islice(self._store.wanted(batch.backend), batch.cap or self.service.max_calls):
            if packed and self.service.endpoint(call.request) != batch.endpoint:
                continue
            batch.endpoint = self.service.endpoint(call.request)
            try:
                line = self.service.line(f"{batch.tag}-{call.key}", call.request) + b"\n"
                most = self._gateway.most_for(call.request, "batch")
            except ItemError as error:
                self._store.fail(call.key, error)
                continue
            if packed and lines.tell() + len(line) > self.service.max_bytes:
                break
            if stopped_by := self._meter.exceeded_by(total := total + most):
                return packed, stopped_by
            packed[call.key] = most
            try:
                lines.write(line)
            except OSError as error:
                raise StorageError(
                    f"A batch can't be written in {tempfile.gettempdir()}: {error.strerror}. "
                    "Free some space there, or set TMPDIR."
                ) from None
        return packed, None

    async def _submit(self, batch: Batch, packed: dict[str, Spend], lines: IO[bytes]) -> None:
        batch.calls, batch.learned = len(packed), self.backend.learned()
        batch.sent, batch.alone = time.time(), not self._store.unfinished()
        self._store.record(batch, packed)
        self._meter.in_batches = self._store.reserved()
        lines.seek(0)
        try:
            # It is never repeated: after a fault, only the provider's list can say if it arrived.
            batch.id = await self._ask(lambda: self.service.submit(batch, lines), retries=0)
        except TransientError as error:
            batch.fault = str(error)
            self._store.save(batch)
            log.warning(f"A batch may not have arrived, and will be looked for. {error}")
            return
        except DebateError as error:
            self._release(batch, "rejected", count_try=False)
            with suppress(DebateError):
                await self.follow(batch)
            raise ServiceError(f"{error} The batch was not sent.") from None
        batch.status = "sent"
        self._store.save(batch)
        log.warning(f"Sent {batch.calls:,} calls to '{batch.backend}' in the batch {batch.id}.")

    async def _confirm(self, batch: Batch) -> bool:
        """Learn whether a batch reached the provider. Returns False while that is not known."""
        if batch.id:
            return True
        try:
            batch.id = await self._ask(lambda: self.service.find(batch))
        except Deferred:
            return False
        if batch.id is None:
            # The provider may still be taking in what a killed process had just sent.
            batch.missed = batch.missed or time.time()
            if time.time() - batch.missed >= LISTING_DELAY * self.backend.backoff:
                # A kill is no fault of the provider's, and uses up no try.
                self._release(batch, "never arrived", count_try=batch.fault is not None)
                return True
        self._store.save(batch)
        return batch.id is not None

    async def _collect(self, batch: Batch) -> None:
        async for id, outcome in self.service.results(str(batch.id)):
            key = id.partition("-")[2]
            with self._store.database.transaction():
                if call := self._store.awaited(key):
                    self._receive(batch, call, outcome)
                elif not self._store.knows(key):
                    with suppress(DebateError):
                        self._gateway.charge(_ERASED, self._read(_ERASED, outcome))

    def _receive(self, batch: Batch, call: DeferredCall, outcome: Any) -> None:
        """Store one line's outcome. A line that is left as it is counts as missing."""
        try:
            reply = self._read(call.request, outcome)
            with call_span(self.backend, call.request, call.caller) as trace:
                reply = self._gateway.charge(call.request, reply)
                trace(reply)
            surprised = reply.thought_tokens and batch.learned != self.backend.learned()
            if reply.finish == "length" and surprised and call.tries < MAX_TRIES:
                # The model has just been seen to think, and its next cap leaves room for that.
                self._store.release(call.key)
                return
            self._gateway.keep(call.key, call.request, reply, call.caller)
        except (TransientError, ServiceError) as error:
            batch.fault = str(self._safe(error))
        except ItemError as error:
            self._store.fail(call.key, error)
        else:
            self._store.answer(call.key)
            self.received += 1

    def _read(self, request: Request, outcome: Any) -> Reply:
        try:
            return self.service.read(request, outcome).model_copy(update={"tier": "batch"})
        except Exception as error:
            failure = self._safe(error)
        if isinstance(failure, Refusal):
            return unbilled_refusal(failure)
        raise failure

    def _release(self, batch: Batch, status: str, *, count_try: bool) -> None:
        """End a batch. A replay may ask for its unanswered calls again, while they have tries."""
        batch.stage, batch.status = "collected", status
        cause = batch.fault or f"The last one ended as: {status}."
        error = ItemError(f"Its call was sent in {MAX_TRIES} batches, and got no reply. {cause}")
        with self._store.database.transaction():
            if count_try:
                self._store.release_missing(batch, MAX_TRIES, error)
            else:
                self._store.release_all(batch)
            self._store.save(batch)
        self._meter.in_batches = self._store.reserved()

    async def _ask(self, question: Callable[[], Awaitable[T]], retries: int = QUICK_RETRIES) -> T:
        return await reach(self._gateway.name, self.backend, question, retries)

    def _safe(self, error: Exception) -> DebateError:
        return safe_error(error, self.backend.secrets(), f"Backend '{self._gateway.name}': ")


async def reach(
    name: str, backend: Backend, question: Callable[[], Awaitable[T]], retries: int = QUICK_RETRIES
) -> T:
    """Ask a batch service something. Unless it plainly says no, a failure is a `TransientError`."""

    async def attempt() -> T:
        try:
            return await question()
        except Exception as error:
            known = client_error(error, "the batch service", answered=True) or error
            failure = safe_error(known, backend.secrets(), f"Backend '{name}': ", TransientError)
        raise failure

    return await with_retries(attempt, retries=retries, backoff=backend.backoff)
