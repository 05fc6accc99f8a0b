"""One item under way, whose turns can be followed as they are spoken."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from debate.agents.floor import listener
from debate.records.items import Row
from debate.records.transcript import Turn

Rows = list[dict[str, Any]]
"""Export's rows for one item: one for each category."""


class Job:
    """It goes on to its end, and is stored, even if nobody waits for it."""

    def __init__(self, row: Row, work: Callable[[], Coroutine[Any, Any, Rows]]) -> None:
        self.row = row
        self._turns: list[tuple[str, Turn]] = []
        self._news = asyncio.Event()
        token = listener.set(self.hear)
        self.task = asyncio.create_task(work())
        listener.reset(token)
        self.task.add_done_callback(self._ended)

    async def rows(self) -> Rows:
        return await asyncio.shield(self.task)

    async def turns(self) -> AsyncIterator[tuple[str, Turn]]:
        """Each turn with its task's name. Those of a stored verdict come all at once."""
        given = 0
        while given < len(self._turns) or not self.task.done():
            if given == len(self._turns):
                await self._news.wait()
                continue
            yield self._turns[given]
            given += 1
        live = {task for task, _ in self._turns}
        for row in await self.rows():
            for turn in (row["task"] not in live and row["turns"]) or ():
                yield row["task"], Turn.model_validate(turn)

    def hear(self, task: str, turn: Turn) -> None:
        self._turns.append((task, turn))
        self._wake()

    def _ended(self, task: "asyncio.Task[Rows]") -> None:
        # Seen here, so that asyncio doesn't warn where the client has left.
        _ = task.cancelled() or task.exception()
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news.clear()
