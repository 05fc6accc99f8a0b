"""Who has which item open, and which flagged images each moderator has seen today."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from debate.errors import StorageError
from debate.store.database import RUN_FILE, Database, reading

HOLD_SECONDS = 120
"""An item goes back to the queue this long after its page last said that it was open."""

Key = tuple[str, str]
"""An item's id and a task's name."""


class Team:
    """The records that several servers of one run share. It may be used from any thread.

    Only looking at a run must neither fail nor upgrade it. So where the run is read-only or in
    format 1, they are kept for this process alone.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._database: Database | None = None

    def holders(self) -> dict[str, str]:
        """The name of the person who has each open item, by its id."""
        with self._opened() as database:
            return _holders(database)

    def hold(self, reviewer: str, id: str) -> str | None:
        """Give a person this item in place of their last, or return who else has it."""
        with suppress(StorageError), self._opened() as database:
            # A page that follows `take` need not wait for the write lock.
            just_taken = (
                "SELECT 1 FROM claims WHERE (reviewer, item) = (?, ?) AND until BETWEEN ? AND ?"
            )
            until = time.time() + HOLD_SECONDS
            if database.value(just_taken, [reviewer, id, until - 5, until]):
                return None
            with database.transaction():
                holder = _holders(database).get(id, reviewer)
                _move(database, reviewer, id if holder == reviewer else None)
            return None if holder == reviewer else holder
        return None

    def take(self, reviewer: str, choose: Callable[[list[str]], Key | None]) -> Key | None:
        """Give a person the item that `choose` picks, given the ids that others have open."""
        with self._opened() as database, database.transaction():
            chosen = choose([id for id, name in _holders(database).items() if name != reviewer])
            _move(database, reviewer, chosen and chosen[0])
        return chosen

    def leave(self, reviewer: str, id: str | None = None) -> None:
        """Put a person's item back in the queue. With `id`, only if it is still that one."""
        with suppress(StorageError), self._opened() as database:
            if reviewer in _holders(database).values():
                leaving = "DELETE FROM claims WHERE reviewer = ? AND item = coalesce(?, item)"
                database.execute(leaving, [reviewer, id])

    def seen_today(self, reviewer: str) -> set[str]:
        """The ids of the flagged items whose images a person has seen today."""
        with self._opened() as database:
            return _seen_today(database, reviewer)

    def may_see(self, reviewer: str, id: str, limit: int) -> bool:
        """Count a flagged item's images as seen, unless that would pass the daily limit."""
        with self._opened() as database, database.transaction():
            seen, today = _seen_today(database, reviewer), date.today().isoformat()
            if id not in seen and len(seen) < limit:
                database.execute("DELETE FROM viewings WHERE day != ?", [today])
                database.execute("INSERT INTO viewings VALUES (?, ?, ?)", [reviewer, today, id])
            return id in seen or len(seen) < limit

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()

    @contextmanager
    def _opened(self) -> Iterator[Database]:
        with self._lock:
            self._database = self._database or _open(self._folder)
            yield self._database


def _open(folder: Path) -> Database:
    with reading(folder) as run:
        has_tables = run.has_table("claims")
    if has_tables:
        with suppress(StorageError):
            database = Database(folder / RUN_FILE, write=True, any_thread=True)
            database.execute("DELETE FROM claims WHERE until <= ?", [time.time()])
            return database
    return Database(None, write=True, any_thread=True)


def _holders(database: Database) -> dict[str, str]:
    query = "SELECT item, reviewer FROM claims WHERE until > ?"
    return dict(database.execute(query, [time.time()]))


def _move(database: Database, reviewer: str, id: str | None) -> None:
    database.execute("DELETE FROM claims WHERE reviewer = ? OR item = ?", [reviewer, id])
    if id is not None:
        until = time.time() + HOLD_SECONDS
        database.execute("INSERT INTO claims VALUES (?, ?, ?)", [reviewer, id, until])


def _seen_today(database: Database, reviewer: str) -> set[str]:
    query = "SELECT item FROM viewings WHERE reviewer = ? AND day = ?"
    return {id for (id,) in database.execute(query, [reviewer, date.today().isoformat()])}
