"""Running rows in steps, with each step's calls sent as batches.

A step replays the unfinished rows from their stored calls. Each row stops at the first calls that
are not stored, which are deferred. They go out in batches, and their replies start the next step.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import islice, takewhile

from debate.backends.courier import Courier
from debate.backends.deferral import Deferral
from debate.backends.retries import outage
from debate.components.base import backend_names
from debate.engine.early_stop import WATCHED_ITEMS
from debate.engine.rehearsal import Rehearsal
from debate.engine.scheduler import for_each
from debate.engine.session import Session
from debate.errors import Deferred, ItemError, ServiceError, TransientError, UsageError
from debate.records.items import Row
from debate.store.batches import BatchStore
from debate.store.budget import Spend
from debate.store.database import Database

# In multiples of `backoff`: by default, the provider is asked at least once a minute.
MAX_POLL_INTERVAL = 120

log = logging.getLogger("debate")

Work = Callable[[Row], Awaitable[None]]


async def for_each_in_steps(
    session: Session,
    database: Database,
    rows: Callable[[], Iterable[Row]],
    work: Work,
    *,
    wait: bool = True,
) -> str | None:
    """Do `for_each` over the unfinished `rows` until no call waits for a batch.

    Without `wait`, it stops once a step's batches are sent. Returns the budget that stopped it.
    """
    store, meter = BatchStore(database), session.meter
    async with _couriers(session, store) as couriers:
        if not couriers:
            return await for_each(session, rows(), work)
        if not store.batches() and (spent := await _try_threshold(session, rows(), work)):
            return spent
        await _follow(store, couriers)
        received, cached = sum(courier.received for courier in couriers.values()), None
        cancelled = False
        while True:
            step = _Step(session, store, work)
            await step.replay(rows(), expects_every_reply=cached is not None)
            # Replies that this command has paid for are replayed, and are no saving.
            cached = max(0, meter.cached_calls - received) if cached is None else cached
            meter.cached_calls = cached
            if cancelled:
                log.warning("A batch was cancelled. The same command sends its calls again.")
                return None
            wanted, unpaid = store.any_wanted(), None
            for courier in couriers.values():
                unpaid = await courier.send() or unpaid
            if store.unfinished():
                if not wait:
                    return None
                cancelled = await _wait(store, couriers)
            elif unpaid:
                return unpaid
            # With no batch out, calls that were wanted have failed, or been stored meanwhile.
            elif not (wanted or step.opens_a_wave):
                if not step.stopped_by:
                    store.clear()
                return step.stopped_by


async def _try_threshold(session: Session, rows: Iterable[Row], work: Work) -> str | None:
    """Finish rows with ordinary calls until a judge with a threshold has given probabilities.

    If it gives none, the run then stops early, and not after all of its batches are paid for.
    Returns the budget that stopped it.
    """
    config = session.config
    thresholds = (getattr(each, "threshold", None) for each in (config.judge, *config.tasks))
    judges = (
        [session.gateways[name] for name in backend_names(config.judge)] if config.judge else []
    )
    if not (judges and any(thresholds)):
        return None
    deferrals = [each.deferral for each in session.gateways.values() if each.deferral]
    for deferral in deferrals:
        deferral.held_back = True
    spent = None
    for row in list(islice(rows, WATCHED_ITEMS)):
        if spent or any(judge.gave_scores for judge in judges):
            break
        spent = await for_each(session, [row], work)
    for deferral in deferrals:
        deferral.held_back = False
    return spent


@dataclass
class _Step:
    """One replay of the unfinished rows.

    Under a budget, rows start in waves that it can pay for to their end. Otherwise it would all go
    on first rounds.
    """

    session: Session
    store: BatchStore
    work: Work
    stopped_by: str | None = None
    _left_some: bool = False
    _ended_some: bool = False
    _promised: Spend = field(default_factory=Spend)
    _mid_wave: bool = False

    @property
    def opens_a_wave(self) -> bool:
        """Whether rows were left for later, and another step may find room for them."""
        return self._left_some and (self._ended_some or (self._mid_wave and not self.stopped_by))

    async def replay(self, rows: Iterable[Row], *, expects_every_reply: bool) -> None:
        self._mid_wave = self.store.begin_replay()
        fresh = (row for row in rows if not self.store.has_ended(row.id))
        affordable = takewhile(lambda row: not self.stopped_by, fresh)
        if spent := await for_each(self.session, affordable, self._advance):
            self.stopped_by = spent
        if (item := self.store.end_replay()) and expects_every_reply:
            raise UsageError(
                f"The prompts for '{item}' change each time that its debate is replayed, so its "
                "batches would never end. Seed the plugin's randomness with case.sample_seed, and "
                "keep the time out of its prompts, or set `batch: false`."
            )

    async def _advance(self, row: Row) -> None:
        promise = await self._promise(row) if self.session.meter.limits else Spend()
        if promise is None:
            self._left_some = True
            return
        try:
            await self.work(row)
        except Deferred:
            return
        self.store.end(row.id)
        self._ended_some, self._promised = True, self._promised - promise

    async def _promise(self, row: Row) -> Spend | None:
        """Set the row's whole cost aside, or return None if it must wait for a later wave."""
        if self._mid_wave:
            return Spend() if self.store.has_started(row.id) else None
        whole = (await Rehearsal(self.session).of(row)).most
        self.stopped_by = self.stopped_by or self.session.meter.exceeded_by(self._promised + whole)
        if self.stopped_by:
            return None
        self._promised += whole
        return whole


@asynccontextmanager
async def _couriers(session: Session, store: BatchStore) -> AsyncIterator[dict[str, Courier]]:
    """Start deferring for each backend that has `batch`, or whose batches are still out."""
    out = {batch.backend for batch in store.unfinished()}
    couriers = {}
    async with AsyncExitStack() as stack:
        for name, backend in session.config.backends.items():
            service, gateway = backend.batch_service(), session.gateways[name]
            if service and (service.enabled or name in out):
                stack.push_async_callback(service.close)
                gateway.deferral = Deferral(store, name, backend, gateway.identity)
                couriers[name] = Courier(gateway, service, store, session.meter)
        for name in sorted(out - couriers.keys()):
            raise UsageError(
                f"The run has batches out for the backend '{name}', which this config lacks. "
                "Put it back to collect them, or give them up with `debate batches RUN --forget`."
            )
        session.meter.in_batches = store.reserved()
        yield couriers


async def _follow(store: BatchStore, couriers: dict[str, Courier], *, last: bool = True) -> bool:
    """Collect the batches that have ended. Returns whether one of them was cancelled."""
    cancelled = False
    for batch in store.unfinished():
        try:
            status = await couriers[batch.backend].follow(batch)
        except TransientError as error:
            if last:
                raise outage(str(error)) from None
            raise
        except (ItemError, ServiceError) as error:
            if batch.stage != "open":
                raise
            raise ServiceError(
                f"The batch {batch.id or batch.tag} can't be collected. {error} If the provider no "
                "longer has it, give it up with `debate batches RUN --forget`."
            ) from None
        cancelled |= bool(status and status.cancelled)
    return cancelled


async def _wait(store: BatchStore, couriers: dict[str, Courier]) -> bool:
    """Wait for every open batch to end. Returns whether one of them was cancelled."""
    backend = next(iter(couriers.values())).backend
    interval, failures, cancelled = 2.0, 0, False
    while store.unfinished():
        await asyncio.sleep(interval * backend.backoff)
        interval = min(interval * 1.5, MAX_POLL_INTERVAL)
        try:
            cancelled |= await _follow(store, couriers, last=failures >= backend.retries)
            failures = 0
        except TransientError:
            failures += 1
    return cancelled
