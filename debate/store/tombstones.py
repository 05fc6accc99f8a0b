"""The hashes by which a run knows an erased item, so that a rerun doesn't bring it back."""

from collections.abc import Iterable

from debate.records.calls import digest
from debate.records.items import Row
from debate.store.content import Content
from debate.store.database import Database
from debate.tasks.task import Task


class Tombstones:
    """A row is known by its id, or by its content if it has no id."""

    def __init__(self, database: Database, tasks: Iterable[Task]) -> None:
        self._database = database
        self._columns = sorted({column for task in tasks for column in task.columns})
        stored = database.execute("SELECT key FROM erased") if database.has_table("erased") else []
        self._keys = {key for (key,) in stored}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, row: Row, judged_media: str | None) -> None:
        content = Content(row, self._columns, judged_media)
        keys = [[digest(each)] for each in (["id", row.id], content.by_bytes, content.by_names)]
        self._database.execute_many("INSERT OR REPLACE INTO erased VALUES (?)", keys)

    def has_id(self, id: str) -> bool:
        return digest(["id", id]) in self._keys

    def has_content(self, row: Row) -> bool:
        content = Content(row, self._columns)
        return bool(self) and digest(content.by_bytes or content.by_names) in self._keys
