"""The model calls that evaluation makes. They are kept beside a run, and are no part of it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, closing
from pathlib import Path

from debate.config.resolved import Config
from debate.engine.scheduler import for_each
from debate.engine.session import Session, open_session
from debate.errors import StorageError, UsageError
from debate.records.items import Row
from debate.store.database import Database
from debate.util.progress import progress_bar

FOLDER = Path("runs")
"""Where the calls go that belong to no one run."""


@asynccontextmanager
async def side_session(
    config: Config, file: Path, cache: str | Path | None
) -> AsyncIterator[Session]:
    try:
        file.parent.mkdir(exist_ok=True)
    except OSError as error:
        raise StorageError(f"Calls can't be kept in {file.parent}: {error.strerror}.") from error
    with closing(Database(file, write=True)) as database:
        shared = Path(cache) if cache else None
        async with open_session(config, database, file.parent, shared) as session:
            yield session


async def finish_all(
    session: Session,
    rows: Collection[Row],
    work: Callable[[Row], Awaitable[None]],
    *,
    progress: bool,
    doing: str,
) -> None:
    """Work on every row, with a bar. A spent budget is an error, since a part would mislead."""
    with progress_bar(len(rows), 0, shown=progress, doing=doing) as advance:

        async def counted(row: Row) -> None:
            await work(row)
            advance("done")

        if budget := await for_each(session, rows, counted):
            raise UsageError(f"The budget is spent. To go on, raise budget.{budget} and rerun.")
