"""The calls that wait for a provider's batch, and the batches that were sent.

A deferred call is `wanted` once a replay of its item asks for it, and `sent` while a batch holds
it. Then it is `answered` until a replay has `used` the reply, or `failed`, or `idle` if a replay
may ask for it again.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from debate.errors import EmptyReply, ItemError
from debate.records.calls import Caller, Request
from debate.store.budget import Spend
from debate.store.database import Database

PAGE = 256
CLOCK_MARGIN_SECONDS = 24 * 3600
_SETTINGS = "batch_settings"
_CALL = "key, item, speaker, round, tries, request"


class Batch(BaseModel):
    """A batch, as its run records it from before it is sent."""

    tag: str
    """The run's own name for it, by which it is found if the provider's `id` is never heard."""
    backend: str
    endpoint: str = ""
    calls: int = 0
    sent: float = 0
    """When it was sent, in seconds since 1970."""
    id: str | None = None
    stage: Literal["open", "collected", "closed"] = "open"
    status: str = "sending"
    missed: float | None = None
    """When it was first looked for and not found."""
    fault: str | None = None
    """The error in sending it, or else the last of a line that was not answered."""
    alone: bool = False
    """No other batch of the run was in the provider's queue."""
    too_large: bool = False
    """The queue had no room for it."""
    cap: int | None = None
    """The most calls that it could have, after an earlier one was too large."""
    learned: dict[str, Any] = {}
    """What the backend had learned of its service when it wrote the lines."""

    def may_date_from(self, created: float) -> bool:
        """Whether the provider may have made it at this time, by a clock that is not ours."""
        return created > self.sent - CLOCK_MARGIN_SECONDS


class DeferredCall(NamedTuple):
    key: str
    caller: Caller
    tries: int
    request: Request


class BatchStore:
    """The tables `deferred` and `batches` of one run."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._sql = database.execute

    def batches(self) -> list[Batch]:
        """Every batch that the run has sent, oldest first."""
        if not self.database.has_table("batches"):
            return []
        found = self._sql("SELECT batch FROM batches ORDER BY rowid")
        return [Batch.model_validate_json(stored) for (stored,) in found]

    def unfinished(self) -> list[Batch]:
        return [batch for batch in self.batches() if batch.stage != "closed"]

    def save(self, batch: Batch) -> None:
        self._sql(
            "INSERT INTO batches VALUES (?, ?) ON CONFLICT DO UPDATE SET batch = excluded.batch",
            [batch.tag, batch.model_dump_json()],
        )

    def record(self, batch: Batch, calls: Mapping[str, Spend]) -> None:
        """Record a batch before it is sent. It waits for the disk, since losing it costs money."""
        self._sql("PRAGMA synchronous = FULL")
        with self.database.transaction():
            self.save(batch)
            self.database.execute_many(
                "UPDATE deferred SET state = 'sent', batch = ?, tries = tries + 1, "
                "tokens = ?, usd = ? WHERE key = ?",
                ((batch.tag, most.tokens, most.usd, key) for key, most in calls.items()),
            )
        self._sql("PRAGMA synchronous = NORMAL")

    def settings(self, backend: str) -> dict[str, Any]:
        """What ordinary calls have shown about the backend with this identity."""
        found: dict[str, Any] = (self.database.meta(_SETTINGS) or {}).get(backend, {})
        return found

    def save_settings(self, backend: str, settings: dict[str, Any]) -> None:
        known = self.database.meta(_SETTINGS) or {}
        self.database.set_meta({_SETTINGS: known | {backend: settings}})

    def is_sent(self, key: str) -> bool:
        """Whether a batch holds the call. If it has failed, its error is raised."""
        for state, error in self._sql("SELECT state, error FROM deferred WHERE key = ?", [key]):
            if state == "failed":
                kind, _, message = error.partition(":")
                raise (EmptyReply if kind == EmptyReply.__name__ else ItemError)(message)
            return bool(state == "sent")
        return False

    def want(self, key: str, backend: str, request: Request, caller: Caller) -> None:
        asked = request.model_dump_json(exclude_defaults=True)
        self._sql(
            "INSERT INTO deferred (key, backend, item, speaker, round, state, tries, tokens, usd, "
            "request) VALUES (?, ?, ?, ?, ?, 'wanted', 0, 0, 0, ?) ON CONFLICT DO UPDATE SET "
            "state = 'wanted', request = excluded.request, backend = excluded.backend",
            [key, backend, *caller, asked],
        )

    def wanted(self, backend: str) -> Iterator[DeferredCall]:
        """The calls to send, in the order in which they were first asked for."""
        # By the index on `state`, each page would sort them all.
        last = 0
        while page := self._sql(
            f"SELECT rowid, {_CALL} FROM deferred NOT INDEXED WHERE rowid > ? AND state = 'wanted' "
            f"AND backend = ? AND key NOT IN (SELECT key FROM calls) ORDER BY rowid LIMIT {PAGE}",
            [last, backend],
        ):
            last = page[-1][0]
            yield from (_call(row[1:]) for row in page)

    def any_wanted(self) -> bool:
        return bool(self._sql("SELECT 1 FROM deferred WHERE state = 'wanted' LIMIT 1"))

    def awaited(self, key: str) -> DeferredCall | None:
        """The call, if it still waits for its reply."""
        found = self._sql(f"SELECT {_CALL} FROM deferred WHERE key = ? AND state = 'sent'", [key])
        return _call(found[0]) if found else None

    def knows(self, key: str) -> bool:
        """Whether the call is on record. It is not once its item has been erased."""
        return bool(self._sql("SELECT 1 FROM deferred WHERE key = ?", [key]))

    def answer(self, key: str) -> None:
        self._sql("UPDATE deferred SET state = 'answered', request = '' WHERE key = ?", [key])

    def use(self, key: str) -> None:
        self._sql("UPDATE deferred SET state = 'used' WHERE key = ? AND state = 'answered'", [key])

    def fail(self, key: str, error: ItemError) -> None:
        self._sql(
            "UPDATE deferred SET state = 'failed', request = '', error = ? WHERE key = ?",
            [f"{type(error).__name__}:{error}", key],
        )

    def release(self, key: str) -> None:
        """Let a replay ask for the call again."""
        self._sql("UPDATE deferred SET state = 'idle' WHERE key = ?", [key])

    def release_all(self, batch: Batch) -> None:
        """Release a batch's unanswered calls, without counting the try against them."""
        self._sql(
            "UPDATE deferred SET state = 'idle', tries = tries - 1 "
            "WHERE state = 'sent' AND batch = ?",
            [batch.tag],
        )

    def release_missing(self, batch: Batch, max_tries: int, error: ItemError) -> None:
        """Release a batch's unanswered calls, or fail those that have had all their tries."""
        self._sql(
            "UPDATE deferred SET state = iif(tries < ?, 'idle', 'failed'), error = ? "
            "WHERE state = 'sent' AND batch = ?",
            [max_tries, f"{type(error).__name__}:{error}", batch.tag],
        )

    def reserved(self) -> Spend:
        """The most that the calls in open batches may take."""
        [sums] = self._sql(
            "SELECT count(*), total(tokens), total(usd) FROM deferred WHERE state = 'sent'"
        )
        return Spend(*sums)

    def begin_replay(self) -> bool:
        """Drop what an earlier config may have wanted. Returns whether any item is under way."""
        self._sql("CREATE TEMP TABLE IF NOT EXISTS replayed (item TEXT PRIMARY KEY)")
        self._sql("UPDATE deferred SET state = 'idle' WHERE state = 'wanted'")
        under_way = "SELECT 1 FROM deferred WHERE state IN ('idle', 'sent', 'answered') LIMIT 1"
        return bool(self._sql(under_way))

    def end_replay(self) -> str | None:
        """Settle what no item asked for. Returns an item that ignored a reply and wants another."""
        wandering: str | None = self.database.value(
            "SELECT item FROM deferred AS old WHERE state = 'answered' AND EXISTS (SELECT 1 FROM "
            "deferred INDEXED BY deferred_by_item WHERE item = old.item AND state = 'wanted')"
            " LIMIT 1"
        )
        self._sql("UPDATE deferred SET state = 'used' WHERE state IN ('answered', 'idle')")
        return wandering

    def has_started(self, item: str) -> bool:
        return bool(self._sql("SELECT 1 FROM deferred WHERE item = ? LIMIT 1", [item]))

    def has_ended(self, item: str) -> bool:
        """Whether this command has already given the item a result, if only a failed one."""
        return bool(self._sql("SELECT 1 FROM replayed WHERE item = ?", [item]))

    def end(self, item: str) -> None:
        self._sql("INSERT OR IGNORE INTO replayed VALUES (?)", [item])

    def clear(self) -> None:
        """Forget the calls, now that no batch is open, so that a rerun tries the failed again."""
        self._sql("DELETE FROM deferred")


def _call(row: Sequence[Any]) -> DeferredCall:
    key, item, speaker, round, tries, request = row
    caller = Caller(item, speaker, round)
    return DeferredCall(key, caller, tries, Request.model_validate_json(request))
