"""A started config that takes items as they come, up to a limit, and stores each result."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from debate.config.loader import ConfigSource, Overrides, load_config
from debate.engine.pipeline import process_all
from debate.engine.preflight import check_images
from debate.engine.runner import join_run
from debate.engine.session import Session, open_session
from debate.errors import DebateError, ServiceError, UsageError
from debate.records.calls import Usage
from debate.records.items import Row
from debate.serving.jobs import Job, Rows
from debate.serving.submissions import Submission, keep_image
from debate.store.run import Run, export_row
from debate.store.served import SERVED, ServedStore
from debate.store.writer import open_store

DEFAULT_QUEUE = 64
MAX_RETRY_SECONDS = 60


class QueueFull(DebateError):
    """Nothing was taken. `retry_after` is about when there should be room, in seconds."""

    def __init__(self, retry_after: int) -> None:
        super().__init__(f"The queue is full. Try again in {retry_after} s.")
        self.retry_after = retry_after


class IdTaken(UsageError):
    """The id is another item's. A stored result is never replaced."""


class Service:
    """Items that are under way together share model batches. Make one with `open_service`."""

    def __init__(self, session: Session, store: ServedStore, queue: int) -> None:
        self.run = Run(store.folder)
        self.capacity = session.items_at_once + queue
        """How many items may be under way or waiting."""
        self._session = session
        self._store = store
        self._window = asyncio.Semaphore(session.items_at_once)
        self._jobs: dict[str, Job] = {}
        self._arriving = 0
        self._seconds_an_item = 1.0
        # One at a time, since a small file may decode to hundreds of megabytes.
        self._uploads = ThreadPoolExecutor(1, "debate-upload")

    @property
    def load(self) -> int:
        """How many items are under way or waiting."""
        return len(self._jobs) + self._arriving

    @property
    def retry_after(self) -> int:
        return min(max(math.ceil(self._seconds_an_item), 1), MAX_RETRY_SECONDS)

    @property
    def spent(self) -> Usage:
        """The calls that were really made since it started."""
        return self._session.meter.usage

    def check_budget(self) -> None:
        if unit := self._session.meter.exhausted():
            raise ServiceError(f"budget.{unit} is spent. Raise it, then start the service again.")

    async def judge(self, submission: Submission) -> Rows:
        """Export's rows for one item, once they are stored: one for each category."""
        [job] = await self.submit([submission])
        return await job.rows()

    async def submit(self, submissions: Sequence[Submission]) -> list[Job]:
        """Start all of these or none. An item that was sent before is redone only if it failed."""
        if len(submissions) > self.capacity:
            raise UsageError(f"A batch is at most {self.capacity} items here. Split it.")
        if self.load + len(submissions) > self.capacity:
            raise QueueFull(self.retry_after)
        self._arriving += len(submissions)
        try:
            rows = await asyncio.get_running_loop().run_in_executor(
                self._uploads, self._rows, submissions
            )
        finally:
            self._arriving -= len(submissions)
        check_images(self._session, rows)
        self._check_ids(rows)
        for row, submission in zip(rows, submissions, strict=True):
            if row.id not in self._jobs:
                self._jobs[row.id] = Job(row, partial(self._work, row, submission.image))
        return [self._jobs[row.id] for row in rows]

    def stored(self, id: str) -> Rows:
        """Export's rows for an item that was judged before. Empty for any other id."""
        if (row := self._store.row(id)) is None:
            return []
        results = self._store.results_of(row)
        tasks = (task for task in self._session.config.tasks if task.name in results)
        return [export_row(task, row, results[task.name]) for task in tasks]

    async def close(self) -> None:
        tasks = [job.task for job in self._jobs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._uploads.shutdown(cancel_futures=True)

    def _rows(self, submissions: Sequence[Submission]) -> list[Row]:
        rows = []
        for number, submission in enumerate(submissions):
            try:
                rows.append(submission.row(self.run.path))
            except UsageError as error:
                raise UsageError(f"Item {number}: " * (len(submissions) > 1) + str(error)) from None
        return rows

    def _check_ids(self, rows: list[Row]) -> None:
        known = {id: job.row for id, job in self._jobs.items()}
        for row in rows:
            if known.setdefault(row.id, self._store.row(row.id) or row) != row:
                raise IdTaken(
                    f"The id '{row.id}' belongs to an item with other content. "
                    "Choose a new id, or leave it out."
                )

    async def _work(self, row: Row, image: bytes | None) -> Rows:
        try:
            stored = self.stored(row.id)
            settled = {each["task"] for each in stored if each["status"] != "failed"}
            if not (tasks := [t for t in self._session.config.tasks if t.name not in settled]):
                return stored
            self.check_budget()
            if row.image and image:
                await asyncio.to_thread(keep_image, Path(row.image), image)
            async with self._window:
                self.check_budget()
                started = time.perf_counter()
                results, judged_image = await process_all(self._session, row, tasks)
                self._seconds_an_item += (time.perf_counter() - started - self._seconds_an_item) / 4
            with self._store.database.transaction():
                self._store.add(row)
                self._store.save(row, judged_image, results)
            return self.stored(row.id)
        finally:
            del self._jobs[row.id]


@asynccontextmanager
async def open_service(
    config: ConfigSource = None,
    *,
    out: str | Path = "runs/serve",
    overrides: Overrides = (),
    queue: int = DEFAULT_QUEUE,
    cache: str | Path | None = None,
) -> AsyncIterator[Service]:
    """Start a config's backends. `queue` items may wait, beyond those that they take at once."""
    if queue < 0:
        raise UsageError("queue can't be negative.")
    loaded, folder = load_config(config, overrides), Path(out)
    names = [task.name for task in loaded.tasks]
    with open_store(folder, names) as opened:
        store = ServedStore(opened.database, folder, names)
        store.check_served()
        shared = Path(cache) if cache else None
        async with open_session(loaded, store.database, folder, shared) as session:
            await join_run(session, store, {SERVED: True})
            service = Service(session, store, queue)
            try:
                yield service
            finally:
                await service.close()
