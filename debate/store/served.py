"""A run that has no input file, and grows by one item at a time."""

from typing import Any

from debate.records.items import Row
from debate.store.writer import Store

SERVED = "served"


class ServedStore(Store):
    """Each result in it was given to a client, so it is kept even if its image is deleted."""

    def check_served(self) -> None:
        """A run that gained other rows would refuse its own input."""
        is_served = self.database.value("SELECT 1 FROM meta WHERE key = ?", [SERVED])
        if not is_served and self.database.value("SELECT 1 FROM items"):
            raise self.refusal(["it was made from an input file"])

    def commit(self, identity: dict[str, Any], meta: dict[str, Any]) -> None:
        with self.database.transaction():
            if stored := self._identity_of_results():
                self._check_same_run(stored, identity)
            self._write_meta(identity, meta)

    def add(self, row: Row) -> None:
        self.database.execute(
            "INSERT OR IGNORE INTO items (id, position, row) "
            "SELECT ?, coalesce(max(position) + 1, 0), ? FROM items",
            [row.id, row.model_dump_json(exclude_defaults=True)],
        )

    def row(self, id: str) -> Row | None:
        stored = self.database.value("SELECT row FROM items WHERE id = ?", [id])
        return Row.model_validate_json(stored) if stored else None
