"""What a run has spent, and whether it may make another call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass

from pydantic import NonNegativeFloat, NonNegativeInt

from debate.components.base import Options
from debate.records.calls import Usage
from debate.store.database import Database

# With no call in flight for this long, the items that hold the budget are waiting for others.
STALL_SECONDS = 5


class Budget(Options):
    """Limits on a run, over all its invocations. Cached calls are free."""

    usd: NonNegativeFloat | None = None
    tokens: NonNegativeInt | None = None
    calls: NonNegativeInt | None = None


class BudgetSpent(BaseException):
    """A call was not made, because the limit on `unit` has been reached.

    Like `Deferred`, it passes `except Exception`, so that half a debate is never judged.
    """

    def __init__(self, unit: str) -> None:
        super().__init__(unit)
        self.unit = unit


@dataclass(frozen=True)
class Spend:
    """An amount in each of a budget's units."""

    calls: float = 0
    tokens: float = 0
    usd: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        usd = round(self.usd + other.usd, 12)
        return Spend(self.calls + other.calls, self.tokens + other.tokens, usd)

    def __sub__(self, other: "Spend") -> "Spend":
        return self + other * -1

    def __mul__(self, factor: float) -> "Spend":
        return Spend(self.calls * factor, self.tokens * factor, self.usd * factor)


@dataclass(eq=False)
class _Claim:
    """The part of the budget that is kept for one item's next calls."""

    spare: Spend = Spend()
    first: Spend = Spend()
    whole: Spend = Spend()
    """The estimates for its first call, and for all of its calls so far."""
    waiting: int = 0
    """How many of its calls are waiting for room."""


class Meter:
    """Counts the calls that were really made, and holds them to the budget.

    An item's first call claims enough for the whole item. One item at a time may go on without a
    claim, while anything is left, so that is all by which spending can pass the budget.
    """

    def __init__(self, database: Database, budget: Budget) -> None:
        self._database = database
        self.limits = budget.model_dump(exclude_none=True)
        [sums] = database.execute("SELECT total(calls), total(tokens), total(usd) FROM spending")
        self._total = Spend(*sums)
        self._in_flight = Spend()
        self._claims: dict[ExitStack, _Claim] = {}
        self._unclaimed: _Claim | None = None
        self._item_size = 0.0
        """The most that an item has needed, as a multiple of its first call."""
        self._overrun = 1.0
        self._changed = asyncio.Event()
        self.in_batches = Spend()
        """The most that the calls in a provider's open batches may take."""
        self.usage = Usage()
        """This invocation's calls, as the services reported them."""
        self.cached_calls = 0
        self.saved = 0.0
        """The US dollars that prompt caching and cheaper tiers took off those calls."""

    def charge(self, backend: str, reported: Usage, spend: Spend) -> None:
        """Record a call. `spend` has estimates where the service reported nothing."""
        self.usage += reported
        self._total += spend
        self._database.execute(
            "INSERT INTO spending VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE SET "
            "calls = calls + 1, tokens = tokens + excluded.tokens, usd = usd + excluded.usd",
            [backend, spend.tokens, spend.usd],
        )

    def exhausted(self, more: Spend = Spend()) -> str | None:
        """The key of a limit that has been reached, or that `more` would reach."""
        total = self._total + self.in_batches + more
        return next((u for u, limit in self.limits.items() if getattr(total, u) >= limit), None)

    def exceeded_by(self, more: Spend) -> str | None:
        """The key of a limit that has no room for `more`."""
        total = self._total + self.in_batches + more
        return next((u for u, limit in self.limits.items() if getattr(total, u) > limit), None)

    def allow_for(self, overrun: float) -> None:
        """Reserve more from now on, since a call took this many times its estimate."""
        self._overrun = max(self._overrun, overrun)

    @asynccontextmanager
    async def reserve(self, item: ExitStack, estimate: Spend) -> AsyncIterator[None]:
        """Wait for room for one call of the item with this scope, or raise `BudgetSpent`."""
        if (claim := self._claims.get(item)) is None:
            claim = self._claims[item] = _Claim()
            item.callback(self._close, item)
        while not self._take(claim, most := self._with_overrun(estimate)):
            if unit := self.exhausted():
                raise BudgetSpent(unit)
            await self._wait(claim)
        claim.first = claim.first if claim.first.calls else estimate
        claim.whole += estimate
        self._in_flight += most
        try:
            yield
        finally:
            self._in_flight -= most
            self._wake()

    def _with_overrun(self, estimate: Spend) -> Spend:
        return Spend(1, estimate.tokens * self._overrun, estimate.usd * self._overrun)

    def _take(self, claim: _Claim, most: Spend) -> bool:
        if claim is self._unclaimed:
            return True
        left = claim.spare - most
        if all(getattr(left, unit) >= 0 for unit in self.limits):
            claim.spare = left
            return True
        claim.spare = Spend()
        started = claim.first.calls
        if not started and any(each.first.calls and each.waiting for each in self._claims.values()):
            # Finishing an item comes before starting one.
            return False
        promised = sum((each.spare for each in self._claims.values()), self._in_flight)
        wanted = most if started else most * self._item_size
        if self._item_size and not self.exceeded_by(promised + wanted):
            claim.spare = wanted - most
            return True
        if self._unclaimed is None and not self.exhausted(promised):
            self._unclaimed = claim
        return claim is self._unclaimed

    async def _wait(self, waiter: _Claim) -> None:
        waiter.waiting += 1
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await self._changed.wait()
        except TimeoutError:
            if not self._in_flight.calls:
                self._unclaimed = None
                for claim in self._claims.values():
                    claim.spare = Spend()
        finally:
            waiter.waiting -= 1

    def _close(self, item: ExitStack) -> None:
        claim = self._claims.pop(item)
        for unit in self.limits if claim.first.calls else ():
            first, whole = getattr(claim.first, unit), getattr(claim.whole, unit)
            # A free first call, as to a local captioner, says nothing of the price.
            self._item_size = max(self._item_size, whole / first if first else claim.whole.calls)
        if claim is self._unclaimed:
            self._unclaimed = None
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
