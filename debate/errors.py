"""What can go wrong, sorted by what the runner does about it."""

import difflib
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

MAX_FRAMES = 3


class DebateError(Exception):
    """An error whose message is written for the user: the cause, then the remedy."""

    some_ran = False
    """Set when it stopped a run that had finished some items."""


class UsageError(DebateError):
    """The config, the input or the command is wrong. The run stops."""


class ServiceError(DebateError):
    """No call can succeed, as with a bad key or an unknown model. The run stops."""


class StorageError(DebateError):
    """The run folder can't be read or written. The run stops."""


class ItemError(DebateError):
    """This item can't be finished. It is marked `failed` and the others go on."""


class Refusal(ItemError):
    """The model or its service declined. It costs a debater its turn, and a judge the item."""


class Deferred(BaseException):
    """The call waits in a provider's batch. Its item stays `pending` until the reply is stored.

    Like a cancellation, it passes `except Exception`, so no plugin goes on without the reply.
    """


class EmptyReply(ItemError):
    """The model said nothing. A protocol that can do without the turn may catch this."""


class TransientError(ItemError):
    """A call failed in a way that may pass, so it is retried.

    `retry_after` is the wait that the service asked for, in seconds. `overloaded` (a 429 or a
    full queue) also slows the backend's other calls.
    """

    def __init__(
        self, message: str, *, retry_after: float | None = None, overloaded: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.overloaded = overloaded


def newer_format(path: Path | None, found: int, known: int) -> StorageError:
    return StorageError(
        f"{path} is from a newer release: it has format {found}, and this release reads up to "
        f"{known}. Upgrade debate-toolkit."
    )


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    names = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def first_few(values: Iterable[str], count: int = 3) -> str:
    """The first few distinct values, quoted for a message."""
    distinct = list(dict.fromkeys(values))
    shown = ", ".join(f"'{value[:60]}'" for value in distinct[:count])
    return f"{shown}, ..." if len(distinct) > count else shown


def describe_crash(error: BaseException) -> str:
    """An unexpected exception on one line, with the places in a plugin's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    core = Path(__file__).parent
    machinery = (core, Path(traceback.__file__).with_name("importlib"))
    outside = [
        frame
        for frame in frames
        if not any(map(Path(frame.filename).is_relative_to, machinery))
        and not frame.filename.startswith("<frozen")
    ]
    places = [
        f"{Path(frame.filename).name}, line {frame.lineno}, in {frame.name}"
        for frame in outside[:MAX_FRAMES] or frames[-1:]
    ]
    return f"{type(error).__name__}: {error}" + (f" ({' > '.join(places)})" if places else "")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency, so that its absence gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"This needs the extra '{extra}', since the package '{error.name}' is missing. "
            f"Install it with: {_install_command(extra)}"
        ) from error


def _install_command(extra: str) -> str:
    """Return a command for this very Python, since any other would look for the toolkit on PyPI."""
    install = f'pip install "debate-toolkit[{extra}]"'
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m {install}" if find_spec("pip") else f"uv {install} --python {python}"
