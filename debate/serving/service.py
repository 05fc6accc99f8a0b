"""A started config that takes items as they come, up to a limit, and stores each result."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from debate.backends.http.connection import ConnectedBackend
from debate.config.loader import ConfigSource, Overrides, load_config
from debate.engine.drift import drift_in, record_drift, watch_stream
from debate.engine.pipeline import process_all
from debate.engine.preflight import check_images
from debate.engine.runner import join_run
from debate.engine.session import Session, open_session
from debate.errors import DebateError, ServiceError, StorageError, UsageError
from debate.media.files import write_whole
from debate.records.calls import Usage
from debate.records.items import Row
from debate.serving.jobs import Job, Rows
from debate.serving.submissions import Submission
from debate.store.budget import BudgetSpent
from debate.store.erasing import erase_items
from debate.store.export_rows import post_rows
from debate.store.folder import writing
from debate.store.reviews import reviewed_label
from debate.store.run import Run
from debate.store.served import SERVED, ServedStore
from debate.tasks.task import Task

DEFAULT_QUEUE = 64
MAX_RETRY_SECONDS = 60
MAX_SWEEP_SECONDS = 3600
DISK_RETRY_SECONDS = 2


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
        self._disk_fault: tuple[str, float] | None = None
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

    @property
    def problem(self) -> str | None:
        """Why it takes no items, if its disk is full. It recovers once there is room again."""
        if self._disk_fault and time.monotonic() > self._disk_fault[1]:
            try:
                self._store.try_writing()
                self._disk_fault = None
            except StorageError as error:
                self._note_disk_fault(error)
        return self._disk_fault and self._disk_fault[0]

    @property
    def drift(self) -> str | None:
        """Why a trained judge has stopped deciding, if it has. It recovers by itself."""
        return drift_in(self._session)

    def check_budget(self) -> None:
        if unit := self._session.meter.exhausted():
            raise _budget_error(unit)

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
                self._jobs[row.id] = Job(row, partial(self._work, row, submission.files))
        return [self._jobs[row.id] for row in rows]

    def stored(self, id: str) -> Rows:
        """Export's rows for an item that was judged before. Empty for any other id."""
        if (row := self._store.row(id)) is None:
            return []
        results = self._store.results_of(row)
        config, database = self._session.config, self._store.database
        reviewed = {task.name: reviewed_label(database, task, row) for task in config.tasks}
        return post_rows(config.policy, config.tasks, row, results, reviewed)

    async def erase(self, ids: Sequence[str]) -> list[str]:
        """Remove items with all that was derived from them, and return the ids that it had."""
        while busy := [self._jobs[id].task for id in ids if id in self._jobs]:
            await asyncio.wait(busy)
        found = [id for id in ids if self._store.row(id)]
        if found:
            arriving = [job.row for job in self._jobs.values()]
            erase_items(self._store.database, self.run, found, arriving)
        return found

    async def keep_erasing(self, seconds: float) -> None:
        """Keep erasing the items that have reached an age, until it is cancelled."""
        while True:
            try:
                await self.erase(self._store.added_before(time.time() - seconds))
            except StorageError as error:
                logging.getLogger("debate").warning(f"Old items could not be erased. {error}")
            # Each erasure rewrites the database, so old items go in batches.
            await asyncio.sleep(min(seconds / 10, MAX_SWEEP_SECONDS))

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
                which = f"Item {number}: " if len(submissions) > 1 else ""
                raise UsageError(f"{which}{error}") from None
        return rows

    def _check_ids(self, rows: list[Row]) -> None:
        known = {id: job.row for id, job in self._jobs.items()}
        for row in rows:
            if known.setdefault(row.id, self._store.row(row.id) or row) != row:
                raise IdTaken(
                    f"The id '{row.id}' belongs to an item with other content. "
                    "Choose a new id, or leave it out."
                )

    def _check_can_work(self) -> None:
        self.check_budget()
        if problem := self.problem:
            raise StorageError(problem)

    def _note_disk_fault(self, error: StorageError) -> None:
        message = f"No items are taken, since results can't be stored. {error}"
        self._disk_fault = message, time.monotonic() + DISK_RETRY_SECONDS

    async def _work(self, row: Row, files: Sequence[bytes]) -> Rows:
        try:
            if tasks := self._store.unfinished_tasks(self._store.results_of(row)):
                await self._judge_and_store(row, files, tasks)
            return self.stored(row.id)
        except StorageError as error:
            if self._disk_fault is None:
                self._note_disk_fault(error)
            raise
        finally:
            del self._jobs[row.id]

    async def _judge_and_store(self, row: Row, files: Sequence[bytes], tasks: list[Task]) -> None:
        self._check_can_work()
        for path, data in zip(map(Path, row.images), files, strict=True):
            if not path.exists():
                await asyncio.to_thread(write_whole, path, data)
        async with self._window:
            self._check_can_work()
            started = time.perf_counter()
            try:
                results, media_digest = await process_all(self._session, row, tasks)
            except BudgetSpent as spent:
                raise _budget_error(spent.unit) from None
            self._seconds_an_item += (time.perf_counter() - started - self._seconds_an_item) / 4
        with self._store.database.transaction():
            self._store.add(row)
            self._store.save(row, media_digest, results)
            record_drift(self._session, self._store)


def _budget_error(unit: str) -> ServiceError:
    return ServiceError(f"budget.{unit} is spent. Raise it, then start the service again.")


@asynccontextmanager
async def open_service(
    config: ConfigSource = None,
    *,
    out: str | Path = "runs/serve",
    overrides: Overrides = (),
    queue: int = DEFAULT_QUEUE,
    cache: str | Path | None = None,
    erase_after: float | None = None,
) -> AsyncIterator[Service]:
    """Start a config's backends. `queue` items may wait, beyond those that they take at once.

    With `erase_after`, each item is erased once it is that many seconds old.
    """
    if queue < 0:
        raise UsageError("queue can't be negative.")
    if erase_after is not None and not erase_after > 0:
        raise UsageError("erase_after must be a positive number of seconds.")
    loaded, folder = load_config(config, overrides), Path(out)
    for backend in loaded.backends.values():
        # A run may find all its calls stored, but a service without its key could judge nothing.
        if isinstance(backend, ConnectedBackend) and backend.endpoint.problem:
            raise ServiceError(backend.endpoint.problem)
    with writing(folder) as database:
        store = ServedStore(database, folder, loaded.tasks)
        store.check_served()
        shared = Path(cache) if cache else None
        async with open_session(loaded, store.database, folder, shared) as session:
            for gateway in session.gateways.values():
                gateway.prompt_cache.hurried = True
            await join_run(session, store, {SERVED: True})
            await watch_stream(session)
            service = Service(session, store, queue)
            sweeper = (
                asyncio.create_task(service.keep_erasing(erase_after)) if erase_after else None
            )
            try:
                yield service
            finally:
                if sweeper:
                    sweeper.cancel()
                await service.close()
