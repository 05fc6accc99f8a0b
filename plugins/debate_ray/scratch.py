"""Private temporary folders that outlive a killed process only until the next one starts."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock


@contextmanager
def scratch_folder(prefix: str, parent: str | None = None) -> Iterator[Path]:
    base = Path(parent or tempfile.gettempdir())
    for left in base.glob(f"{prefix}-{'[0-9a-f]' * 8}"):
        # Its process is alive, or is another user's.
        with suppress(OSError), _owning(left):
            pass
    with _owning(folder := base / f"{prefix}-{token_hex(4)}"):
        folder.mkdir(0o700)
        yield folder


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, blocking=False, thread_local=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
