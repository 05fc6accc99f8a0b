"""The hashes by which a run knows an erased item, so that a rerun doesn't bring it back."""

from collections.abc import Iterable, Sequence
from itertools import count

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
        self._counted: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, row: Row, judged_media: str | None) -> None:
        content = Content(row, self._columns, judged_media)
        known = [["id", row.id], content.by_bytes, content.by_names, _whole(content)]
        keys = {*map(digest, known), digest([content.by_names, self._copies(content)])}
        self._keys |= keys
        self._database.execute_many("INSERT OR REPLACE INTO erased VALUES (?)", zip(keys))

    def has_id(self, id: str) -> bool:
        return digest(["id", id]) in self._keys

    def has_content(self, row: Row) -> bool:
        content = Content(row, self._columns)
        return bool(self) and digest(content.by_bytes or content.by_names) in self._keys

    def erased_among(self, rows: Sequence[Row]) -> list[Row]:
        """Tell the erased rows from their new copies. All of these have some erased content.

        Unless every erased one is found with all its columns, any of them could be it.
        """
        copies: dict[str, list[Content]] = {}
        for content in (Content(row, self._columns) for row in rows):
            copies.setdefault(content.by_names, []).append(content)
        found: list[Content] = []
        for group in copies.values():
            same = [each for each in group if digest(_whole(each)) in self._keys]
            is_sure = len({digest(_whole(each)) for each in same}) >= self._copies(group[0]) > 0
            found += same if is_sure else group
        return [content.row for content in found]

    def _copies(self, content: Content) -> int:
        """How many rows with this content were erased."""
        key = content.by_names
        unused = (n for n in count(self._counted.get(key, 0)) if digest([key, n]) not in self._keys)
        self._counted[key] = next(unused)
        return self._counted[key]


def _whole(content: Content) -> list[object]:
    return [content.by_names, content.row.columns]
