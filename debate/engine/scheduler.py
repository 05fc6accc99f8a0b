"""Keeping as many items going as the backends and the budget allow."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from debate.backends.clusters import item_scope
from debate.engine.session import Session
from debate.records.items import Row
from debate.store.budget import BudgetSpent


async def for_each(
    session: Session, rows: Iterable[Row], work: Callable[[Row], Awaitable[None]]
) -> str | None:
    """Work on as many rows at once as the backends want. Returns the budget that stopped it."""
    window = session.items_at_once
    running: set[asyncio.Task[None]] = set()
    ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
    stopped_by: str | None = None

    async def work_on(row: Row) -> None:
        nonlocal stopped_by
        try:
            with item_scope():
                await work(row)
        except BudgetSpent as spent:
            stopped_by = spent.unit

    async def wait_for_one() -> None:
        task = await ended.get()
        running.remove(task)
        task.result()

    try:
        for row in rows:
            if len(running) >= window:
                await wait_for_one()
            if stopped_by:
                break
            task = asyncio.create_task(work_on(row))
            running.add(task)
            task.add_done_callback(ended.put_nowait)
        while running:
            await wait_for_one()
        return stopped_by
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
