"""Claiming a run's folder for one writer."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from debate.errors import StorageError, UsageError
from debate.store.database import RUN_FILE, UPLOADS, Database

LOCK_FILE = "run.lock"
_ANYTHING_STORED = (
    "SELECT 1 FROM meta UNION ALL SELECT 1 FROM calls UNION ALL SELECT 1 FROM batches"
)


@contextmanager
def writing(folder: Path | None) -> Iterator[Database]:
    """Open a run's database for this process alone to write. None gives a scratch run."""
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(_claim(folder))
        database = Database(folder and folder / RUN_FILE, write=True)
        stack.callback(database.close)
        try:
            yield database
        except BaseException:
            # A command that was refused leaves nothing behind.
            with suppress(StorageError, OSError):
                if folder and not database.value(f"{_ANYTHING_STORED} LIMIT 1"):
                    database.close()
                    (folder / RUN_FILE).unlink()
            raise


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Make and lock the folder. If it ends up without a run, remove what was made."""
    lock = FileLock(folder / LOCK_FILE, blocking=False)
    try:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another process is writing {folder}. Wait for it, or choose another -o."
        ) from None
    except OSError as error:
        raise StorageError(
            f"The run folder {folder} can't be written: {error.strerror}. "
            "Free some space, or choose another -o."
        ) from error
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            if not (folder / RUN_FILE).exists():
                (folder / LOCK_FILE).unlink(missing_ok=True)
                if made:
                    shutil.rmtree(folder / UPLOADS, ignore_errors=True)
                for path in made:
                    path.rmdir()
