"""A run that has no input file, and grows by one item at a time."""

import time
from collections.abc import Sequence
from typing import Any

from debate.records.items import Row
from debate.store.identity import VALIDATION_SCORES
from debate.store.writer import Store

SERVED = "served"


class ServedStore(Store):
    """The run of a service, whose rows come from clients."""

    def check_served(self) -> None:
        """Refuse a run that was made from a file, which would then refuse its own input."""
        if not self.database.meta(SERVED) and self.database.value("SELECT 1 FROM items"):
            raise self.refusal(["it was made from an input file"])

    def commit(
        self, identity: dict[str, Any], meta: dict[str, Any], columns: Sequence[str]
    ) -> None:
        """Let triage's validation data change, since a team's queue can't move to a new folder."""
        first = (self.database.meta("identity") or identity).get(VALIDATION_SCORES, "")
        super().commit(identity | {VALIDATION_SCORES: first}, meta, columns)

    def add(self, row: Row) -> None:
        self.database.execute(
            "INSERT OR IGNORE INTO items SELECT ?, coalesce(max(position) + 1, 0), ?, ? FROM items",
            [row.id, row.model_dump_json(exclude_defaults=True), time.time()],
        )

    def added_before(self, moment: float) -> list[str]:
        """The ids of the items that came before a Unix time."""
        found = self.database.execute("SELECT id FROM items WHERE added < ?", [moment])
        return [id for (id,) in found]

    def try_writing(self) -> None:
        """Write and remove a megabyte. Raises `StorageError` if the disk won't take it."""
        self.database.execute("INSERT OR REPLACE INTO meta VALUES ('room', ?)", ["0".ljust(2**20)])
        self.database.execute("DELETE FROM meta WHERE key = 'room'")

    def row(self, id: str) -> Row | None:
        stored = self.database.value("SELECT row FROM items WHERE id = ?", [id])
        return Row.model_validate_json(stored) if stored else None

    def _take_rows(self, columns: Sequence[str]) -> None:
        """It has no input. Format 1 didn't record when items came, so their age starts now."""
        self.database.execute("UPDATE items SET added = ? WHERE added IS NULL", [time.time()])
