"""Running many rows at once, and storing each result as it comes."""

import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from debate.config.resolved import Config
from debate.engine.batches import for_each_in_steps
from debate.engine.drift import survey_input
from debate.engine.early_stop import EarlyStop
from debate.engine.pipeline import process_all
from debate.engine.preflight import check_rows
from debate.engine.session import Session, open_session
from debate.engine.thresholds import calibrate
from debate.errors import DebateError, Deferred, UsageError
from debate.records.calls import Usage
from debate.records.items import Row
from debate.store.budget import BudgetSpent
from debate.store.folder import writing
from debate.store.identity import MODEL, VALIDATION_SCORES
from debate.store.run import Run, Summary
from debate.store.writer import Store
from debate.util.gc_tuning import rarer_collections
from debate.util.progress import progress_bar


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
    source: Path | None = None,
    wait: bool = True,
) -> Run:
    """Run the rows that have no result yet, or that failed.

    `meta` is stored with the run, and `source` is the file or folder that the rows come from.
    Without `wait`, it returns once a provider's batches are sent.
    """
    async with prepare(rows, config, folder, limit, sample, cache, source) as (store, session):
        await join_run(session, store, meta, progress=progress)
        before, started, finished = store.counts(), time.perf_counter(), 0
        total = sum(before.values())
        todo = before.get("pending", 0) + before.get("failed", 0)

        if todo:
            await survey_input(session, store)
        early = EarlyStop()
        shown = progress and not session.interactive
        with progress_bar(total, total - todo, shown=shown) as advance, rarer_collections():

            async def finish(row: Row) -> None:
                nonlocal finished
                stored = store.results_of(row)
                # In a run that works, trying its old failures again says nothing of the config.
                if watched := not stored or todo == total:
                    await early.admit(row.id)
                try:
                    results, media = await process_all(session, row, store.unfinished_tasks(stored))
                except (Deferred, BudgetSpent):
                    early.dismiss()
                    raise
                store.save(row, media, results)
                finished += all(result.status != "failed" for result in results.values())
                for result in results.values():
                    advance(result.status)
                if watched:
                    early.record(row.id, results.values())

            try:
                stopped_by = await for_each_in_steps(
                    session, store.database, store.unfinished_rows, finish, wait=wait
                )
            except DebateError as error:
                if early.stopped:
                    # They would hold the run to the config that must now change.
                    store.forget_undecided(early.suspects)
                error.some_ran = finished > 0 and not early.stopped
                raise
        seconds_an_item = (time.perf_counter() - started) / finished if finished else None
        reports = {name: said for name, each in config.backends.items() if (said := each.report())}
        if reports:
            store.database.set_meta({"reports": (store.database.meta("reports") or {}) | reports})
        summary = Summary(
            reports=reports,
            counts=store.counts_of_posts(config.policy) if config.policy else store.counts(),
            spent=session.meter.usage,
            cached_calls=session.meter.cached_calls,
            saved=session.meter.saved,
            awaited_calls=int(session.meter.in_batches.calls),
            stopped_by=stopped_by,
            input_size=store.input_size,
            projection=_project(store, len(config.tasks)) if sample else None,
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
    source: Path | None = None,
) -> AsyncIterator[tuple[Store, Session]]:
    """Read the input, start the backends, and refuse what can't work, all before any call."""
    for name, count in (("limit", limit), ("sample", sample)):
        if count is not None and count < 1:
            raise UsageError(f"{name} must be at least 1.")
    with writing(folder) as database, _scratch_unless(folder) as files:
        store = Store(database, files, config.tasks)
        store.stage(rows, limit=limit, sample=sample, seed=config.seed, source=source)
        # Only a dry run has no folder, and it needs no cluster.
        async with open_session(
            config, store.database, store.folder, cache, with_replicas=folder is not None
        ) as session:
            check_rows(session, store)
            yield store, session


@contextmanager
def _scratch_unless(folder: Path | None) -> Iterator[Path]:
    """A dry run has no folder of its own for the frames and tiles that it makes."""
    with nullcontext(folder) if folder else TemporaryDirectory() as found:
        yield Path(found)


async def join_run(
    session: Session, store: Store, meta: dict[str, Any] | None = None, *, progress: bool = False
) -> None:
    """Set triage's thresholds and record the config in the run, unless it was made with another."""
    revisions = {MODEL.format(name): r for name, r in session.revisions.items()}
    await calibrate(session, progress=progress)
    scores = " ".join(each.scores for each in session.thresholds.values() if each.scores)
    identity = session.config.identity() | revisions | {VALIDATION_SCORES: scores}
    described: dict[str, Any] = {
        "config": session.config.describe(),
        "revisions": session.revisions,
    }
    described["triage"] = {name: each.model_dump() for name, each in session.thresholds.items()}
    described["quantization"] = {
        name: found
        for name in session.config.backends
        if (found := session.gateways[name].capabilities.quantization)
    }
    shared = (str(each.path.resolve()) for each in session.cache.databases[1:] if each.path)
    described["caches"] = sorted({*(store.database.meta("caches") or ()), *shared})
    columns = sorted({*session.task_columns, *session.evidence_columns})
    store.commit(identity, described | (meta or {}), columns)


def _project(store: Store, tasks: int) -> Usage | None:
    """The mean of the sample's finished results, times as many as the input will have."""
    total, count = Usage(), 0
    for result in store.chosen_results():
        if result.status != "failed":
            total, count = total + result.usage, count + 1
    return total.times(store.input_size * tasks / count) if count else None
