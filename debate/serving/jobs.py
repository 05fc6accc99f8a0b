"""One item under way, whose turns can be followed as they are spoken."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextvars import ContextVar
from typing import Any

from debate.floor import Debate
from debate.items import Row
from debate.protocol import Protocol
from debate.transcript import Turn

Rows = list[dict[str, Any]]
"""Export's rows for one item: one for each category."""

_job: ContextVar["Job"] = ContextVar("job")


class Job:
    """It goes on to its end, and is stored, even if nobody waits for it."""

    def __init__(self, row: Row, work: Callable[[], Coroutine[Any, Any, Rows]]) -> None:
        self.row = row
        self._turns: list[tuple[str, Turn]] = []
        self._news = asyncio.Event()
        token = _job.set(self)
        self.task = asyncio.create_task(work())
        _job.reset(token)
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


class Overheard(Protocol):
    """A protocol whose turns also go to the job that it runs in."""

    protocol: Protocol

    async def hold(self, debate: Debate) -> None:
        await self.protocol.hold(_OverheardDebate(debate))


class _OverheardDebate(Debate):
    def __init__(self, debate: Debate) -> None:
        # The same floor: both objects share one list of turns.
        vars(self).update(vars(debate))

    async def _hear(self, *arguments: Any) -> Turn:
        turn = await super()._hear(*arguments)
        _job.get().hear(self.case.task.name, turn)
        return turn
