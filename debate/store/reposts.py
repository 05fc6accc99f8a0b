"""Giving a repost the verdict that the same image and text already have."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from debate.records.calls import Usage, digest
from debate.records.items import Item, Row
from debate.records.result import Result
from debate.store.database import Database
from debate.util.twins import Twins

_CONTENT = "json_extract(result, '$.content')"


def content_key(row: Row, item: Item) -> str:
    """A hash of all that the agents would be given, whatever the id and the image's name."""
    given = item.model_dump(include={"text", "context", "options", "evidence"})
    given["image"] = item.image and {"sha256": item.media_digest}
    debate = [turn.model_dump(exclude_defaults=True) for turn in row.turns or ()]
    return digest([given, {"turns": row.turns and debate, "probabilities": row.probabilities}])


class Reposts:
    """Finds originals among a run's stored results."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._twins = Twins()
        # Only a run with triage pays for this.
        database.execute(f"CREATE INDEX IF NOT EXISTS results_by_content ON results ({_CONTENT})")

    @asynccontextmanager
    async def copies(self, content: str, id: str) -> AsyncIterator[dict[str, Result]]:
        """The results that an item can take over, by task. Its twins wait until the block ends."""
        async with self._twins.alone(content):
            found = self._database.execute(
                f"SELECT task, item, result FROM results WHERE {_CONTENT} = ? AND item != ? "
                "AND status IN ('decided', 'undecided')",
                [content, id],
            )
            yield {task: _copy(original, stored) for task, original, stored in found}


def _copy(original: str, stored: str) -> Result:
    result = Result.model_validate_json(stored)
    result.route, result.content = "repost", None
    result.usage = result.debate_usage = Usage()
    result.notes += (f"It is a repost of '{original}', and has its verdict.",)
    return result
