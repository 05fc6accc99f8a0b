"""What a run has spent, and whether it may start another item."""

from pydantic import NonNegativeFloat, NonNegativeInt

from debate.components.base import Options
from debate.records.calls import Usage
from debate.store.database import Database


class Budget(Options):
    """Limits on a run, over all its invocations. Cached calls are free."""

    usd: NonNegativeFloat | None = None
    tokens: NonNegativeInt | None = None
    calls: NonNegativeInt | None = None


class Meter:
    """Counts the calls that were really made."""

    def __init__(self, database: Database, budget: Budget) -> None:
        self._database = database
        self._limits = budget.model_dump(exclude_none=True)
        [sums] = database.execute("SELECT total(calls), total(tokens), total(usd) FROM spending")
        self._totals = dict(zip(("calls", "tokens", "usd"), sums, strict=True))
        self._at_start = dict(self._totals)
        self._paid_items = 0
        self.usage = Usage()
        """This invocation's calls, as the services reported them."""
        self.cached_calls = 0

    def charge(self, backend: str, reported: Usage, tokens: int, usd: float) -> None:
        """`tokens` and `usd` are estimates where the service reported none."""
        self.usage += reported
        for unit, amount in (("calls", 1), ("tokens", tokens), ("usd", usd)):
            self._totals[unit] += amount
        self._database.execute(
            "INSERT INTO spending VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE SET "
            "calls = calls + 1, tokens = tokens + excluded.tokens, usd = usd + excluded.usd",
            [backend, tokens, usd],
        )

    def item_finished(self, *, paid: bool) -> None:
        self._paid_items += paid

    def exhausted(self) -> str | None:
        """The key of a limit that has been reached."""
        return next((u for u, limit in self._limits.items() if self._totals[u] >= limit), None)

    def has_room(self, running: int) -> bool:
        """Whether the budget should outlast the items that are running."""
        if not self._limits or not running:
            return self.exhausted() is None
        # The average is trusted only as far as the items that it rests on.
        if running > self._paid_items:
            return False
        for unit, limit in self._limits.items():
            an_item = (self._totals[unit] - self._at_start[unit]) / self._paid_items
            if self._totals[unit] + running * an_item >= limit:
                return False
        return True
