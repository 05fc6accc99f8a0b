"""After the toolkit's code has changed: checking that it would give a run the results it has."""

import logging
import math
from dataclasses import replace
from typing import Any

from debate.engine.pipeline import process_all
from debate.engine.scheduler import for_each
from debate.engine.session import Session
from debate.records.items import Row
from debate.records.result import Result
from debate.store.budget import Budget, Meter
from debate.store.call_cache import NotStored
from debate.store.writer import Store
from debate.util.progress import progress_bar

# A local model's last digits depend on what else is in its batch.
TOLERANCE = 1e-3
_COMPARED = {"status", "label", "probabilities", "explanation", "turns", "rounds", "route"}
_COMPARED |= {"text", "context"}


async def check_by_replay(session: Session, store: Store, *, progress: bool) -> None:
    """Take each finished item through again, on stored calls alone. Any new outcome refuses."""
    changed = "the toolkit's code has changed"
    if session.interactive:
        raise store.refusal([f"{changed}, and a person's turns can't be replayed"])
    logging.getLogger("debate").warning(
        f"{changed.capitalize()} since {store.folder} was made. "
        "Replaying its stored calls, to check that its results still hold."
    )
    # It spends nothing, so no budget may cut it short.
    replay = replace(session, reposts=None, meter=Meter(store.database, Budget()))

    async def compare(row: Row) -> None:
        advance("replayed")
        stored = {
            name: result
            for name, result in store.results_of(row).items()
            if result.status != "failed" and result.route != "repost"
        }
        if not (tasks := [task for task in session.config.tasks if task.name in stored]):
            return
        try:
            results, _ = await process_all(replay, row, tasks)
        except NotStored:
            raise store.refusal([f"{changed}, and makes other calls for '{row.id}'"]) from None
        if not all(_same(_outcome(stored[name]), _outcome(results[name])) for name in stored):
            raise store.refusal([f"{changed}, and gives '{row.id}' another result"])

    cached_calls = session.meter.cached_calls
    total = store.database.value("SELECT count(*) FROM items")
    with (
        session.cache.stored_only(),
        progress_bar(total, 0, shown=progress, doing="Replaying") as advance,
    ):
        await for_each(replay, store.rows_that_keep_results(), compare)
    session.meter.cached_calls = cached_calls


def _outcome(result: Result) -> dict[str, Any]:
    return result.model_dump(mode="json", include=_COMPARED)


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=TOLERANCE)
    return bool(old == new)
