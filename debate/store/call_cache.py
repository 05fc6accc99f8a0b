"""Stored model calls: a run's own, and those that it shares with other runs."""

import logging
from pathlib import Path

from debate.errors import UsageError
from debate.records.calls import Caller, Reply
from debate.store.database import RUN_FILE, Database

_SELECT = "SELECT backend, request, reply FROM calls WHERE key = ?"
_INSERT = "INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)"


class CallCache:
    """`shared` is a cache file, which gains this run's calls, or a run, which is only read."""

    def __init__(self, own: Database, shared: Path | None = None) -> None:
        self._own = own
        self._shared: Database | None = None
        self._shares = False
        if shared is None:
            return
        if (shared / RUN_FILE).is_file():
            self._shared = Database(shared / RUN_FILE, write=False)
            return
        file = shared / "cache.sqlite" if shared.is_dir() else shared
        if not (file.exists() or file.suffix):
            logging.getLogger("debate").warning(f"There is no run at {file}. Starting a new cache.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The cache {shared} can't be made: {error.strerror}.") from error
        self._shared, self._shares = Database(file, write=True), True

    @property
    def databases(self) -> list[Database]:
        """The run's own database, then the shared one if there is any."""
        return [self._own, self._shared] if self._shared else [self._own]

    def get(self, key: str, caller: Caller) -> Reply | None:
        found = self._own.execute(_SELECT, [key])
        if not found and self._shared and (found := self._shared.execute(_SELECT, [key])):
            # A run holds all of its prompts and replies, wherever they came from.
            self._own.execute(_INSERT, [key, *found[0], *caller])
        return Reply.model_validate_json(found[0][2]) if found else None

    def put(self, key: str, backend: str, request: str, reply: Reply, caller: Caller) -> None:
        row = [key, backend, request, reply.model_dump_json(exclude_defaults=True), *caller]
        self._own.execute(_INSERT, row)
        if self._shared and self._shares:
            self._shared.execute(_INSERT, row)

    def close(self) -> None:
        if self._shared:
            self._shared.close()
