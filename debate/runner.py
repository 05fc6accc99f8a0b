"""Running many rows at once, and storing each result as it comes."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from debate.calls import Usage
from debate.config import Config
from debate.errors import DebateError, UsageError
from debate.items import Row
from debate.pipeline import process_all
from debate.preflight import check_rows
from debate.progress import progress_bar
from debate.runs import Run, Summary
from debate.session import Session, open_session
from debate.store import Store, open_store

GC_THRESHOLD = 20_000


async def run_rows(
    rows: Iterable[Row],
    config: Config,
    folder: Path,
    *,
    limit: int | None = None,
    sample: int | None = None,
    cache: Path | None = None,
    progress: bool = False,
    meta: dict[str, Any] | None = None,
) -> Run:
    """Run the rows that have no result yet, or that failed. `meta` is stored with the run."""
    async with prepare(rows, config, folder, limit, sample, cache) as (store, session):
        await join_run(session, store, meta)
        before, started, finished = store.counts(), time.perf_counter(), 0
        total = sum(before.values())
        todo = before.get("pending", 0) + before.get("failed", 0)

        shown = progress and not session.interactive
        with progress_bar(total, total - todo, shown=shown) as advance, _rarer_collections():

            async def finish(row: Row) -> None:
                nonlocal finished
                results, image = await process_all(session, row)
                store.save(row, image, results)
                finished += all(result.status != "failed" for result in results.values())
                for result in results.values():
                    advance(result.status)

            try:
                stopped_by = await for_each(session, store.unfinished_rows(), finish)
            except DebateError as error:
                error.some_ran = finished > 0
                raise
        seconds_an_item = (time.perf_counter() - started) / finished if finished else None
        summary = Summary(
            counts=store.counts(),
            spent=session.meter.usage,
            cached_calls=session.meter.cached_calls,
            stopped_by=stopped_by,
            input_size=store.input_size,
            projection=_project(store) if sample else None,
            projected_seconds=seconds_an_item * store.input_size
            if sample and seconds_an_item and not session.meter.cached_calls
            else None,
        )
    return Run(folder, summary)


@asynccontextmanager
async def prepare(
    rows: Iterable[Row],
    config: Config,
    folder: Path | None,
    limit: int | None,
    sample: int | None,
    cache: Path | None,
) -> AsyncIterator[tuple[Store, Session]]:
    """Read the input, start the backends, and refuse what can't work, all before any call."""
    for name, count in (("limit", limit), ("sample", sample)):
        if count is not None and count < 1:
            raise UsageError(f"{name} must be at least 1.")
    with open_store(folder, [task.name for task in config.tasks]) as store:
        store.stage(rows, limit=limit, sample=sample, seed=config.seed)
        async with open_session(config, store.database, store.folder, cache) as session:
            check_rows(session, store)
            yield store, session


async def join_run(session: Session, store: Store, meta: dict[str, Any] | None = None) -> None:
    """Record the session's config in the run, unless the run was made with another."""
    revisions = {f"the model behind '{name}'": r for name, r in session.revisions.items()}
    described = {"config": session.config.describe(), "revisions": session.revisions}
    store.commit(session.config.identity() | revisions, described | (meta or {}))


async def for_each(
    session: Session, rows: Iterable[Row], work: Callable[[Row], Awaitable[None]]
) -> str | None:
    """Work on as many rows at once as the backends want. Returns the budget that stopped it."""
    meter, window = session.meter, session.items_at_once
    running: set[asyncio.Task[None]] = set()
    ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()

    async def wait_for_one() -> None:
        task = await ended.get()
        running.remove(task)
        task.result()

    try:
        for row in rows:
            while running and (len(running) >= window or not meter.has_room(len(running))):
                await wait_for_one()
            if stopped_by := meter.exhausted():
                return stopped_by
            task = asyncio.ensure_future(work(row))
            running.add(task)
            task.add_done_callback(ended.put_nowait)
        while running:
            await wait_for_one()
        return None
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


@contextmanager
def _rarer_collections() -> Iterator[None]:
    """Python's garbage collector otherwise spends a tenth of a run walking the calls in flight."""
    youngest, *older = gc.get_threshold()
    if not 0 < youngest < GC_THRESHOLD:
        yield
        return
    gc.set_threshold(GC_THRESHOLD, *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)


def _project(store: Store) -> Usage | None:
    """The mean of the sample's finished items, times the size of the input."""
    total, count = Usage(), 0
    for result in store.chosen_results():
        if result.status != "failed":
            total, count = total + result.usage, count + 1
    return total.times(store.input_size / count) if count else None
