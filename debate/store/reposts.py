"""Giving a repost the verdict that the same image and text already have."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from debate.records.calls import Usage, digest
from debate.records.items import Item, Row
from debate.records.result import Result
from debate.store.database import Database

_CONTENT = "json_extract(result, '$.content')"


def content_key(row: Row, item: Item) -> str:
    """A hash of all that the agents would be given, whatever the id and the image's name."""
    given = item.model_dump(exclude={"id": True, "image": {"path"}, "more_images": True})
    given |= {"pictures": item.media_digest} if item.more_images else {}
    return digest([given, row.model_dump(include={"turns", "probabilities"})])


class Reposts:
    """Finds originals among a run's stored results."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._under_way: dict[str, asyncio.Event] = {}
        # Only a run with triage pays for this.
        database.execute(f"CREATE INDEX IF NOT EXISTS results_by_content ON results ({_CONTENT})")

    @asynccontextmanager
    async def copies(self, content: str, id: str) -> AsyncIterator[dict[str, Result]]:
        """The results that an item can take over, by task. Its twins wait until the block ends."""
        while content in self._under_way:
            await self._under_way[content].wait()
        self._under_way[content] = asyncio.Event()
        try:
            found = self._database.execute(
                f"SELECT task, item, result FROM results WHERE {_CONTENT} = ? AND item != ? "
                "AND status IN ('decided', 'undecided')",
                [content, id],
            )
            yield {task: _copy(original, stored) for task, original, stored in found}
        finally:
            self._under_way.pop(content).set()


def _copy(original: str, stored: str) -> Result:
    result = Result.model_validate_json(stored)
    result.route, result.content = "repost", None
    result.usage = result.debate_usage = Usage()
    result.notes += (f"It is a repost of '{original}', and has its verdict.",)
    return result
