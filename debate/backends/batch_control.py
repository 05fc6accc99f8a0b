"""Listing a run's batches, and ending them early."""

from collections.abc import Mapping
from pathlib import Path

from debate.backends.base import Backend
from debate.backends.courier import reach
from debate.errors import Deferred, UsageError
from debate.store.batches import Batch, BatchStore
from debate.store.database import reading
from debate.store.folder import writing


def list_batches(folder: Path) -> list[Batch]:
    with reading(folder) as database:
        return BatchStore(database).batches()


async def cancel_batches(folder: Path, backends: Mapping[str, Backend]) -> int:
    """Ask the provider to end each open batch, and count them. The run may be waiting meanwhile."""
    count = 0
    for batch in list_batches(folder):
        if batch.stage == "open":
            count += await _cancel(batch, backends.get(batch.backend))
    return count


def forget_batches(folder: Path) -> int:
    """Close the open batches without their replies, so that their calls can be sent again."""
    with writing(folder) as database, database.transaction():
        store = BatchStore(database)
        for batch in (batches := store.unfinished()):
            batch.stage, batch.status = "closed", "given up"
            store.release_all(batch)
            store.save(batch)
    return len(batches)


async def _cancel(batch: Batch, backend: Backend | None) -> bool:
    if backend is None or (service := backend.batch_service()) is None:
        raise UsageError(f"The config lacks the backend '{batch.backend}'. Give the run's with -c.")

    async def cancel() -> bool:
        id = batch.id or await service.find(batch)
        if id is None or (await service.status(id)).ended:
            return False
        await service.cancel(id)
        return True

    try:
        return await reach(batch.backend, backend, cancel)
    except Deferred:
        raise UsageError(
            "A batch was being sent when its run was stopped, and can't be told from the account's "
            "other batches until it ends. Cancel it in the provider's console."
        ) from None
    finally:
        await service.close()
        await backend.close()
