"""The one batcher in front of all local model work."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, ClassVar, Generic, TypeVar
from weakref import WeakValueDictionary

In = TypeVar("In")
Out = TypeVar("Out")

QUIET_SECONDS = 0.005
MAX_QUIET_WAITS = 40

# One thread for all models: each batch already uses every core.
_worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="debate-batch")
_turns = WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()
_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")


def stop_if_abandoned() -> None:
    """Call this between the steps of a long batch, so that Ctrl-C needn't wait for its end."""
    event = _abandoned.get(None)
    if event is not None and event.is_set():
        raise asyncio.CancelledError


class Batcher(Generic[In, Out]):
    """Gathers concurrent calls into lists for a function, which runs off the event loop.

    The function returns one output for each input. An exception in an output's place fails that
    call alone. If it raises `MemoryError`, the batch size is halved and the calls are tried again.

    A function that works in steps may return `Batcher.UNFINISHED` for some inputs. It gets those
    very objects again in its next list, with new calls in the places of the finished ones.
    """

    UNFINISHED: ClassVar[Any] = object()

    def __init__(
        self, function: Callable[[list[In]], Sequence[Out | Exception]], batch_size: int
    ) -> None:
        self.function = function
        self.batch_size = batch_size
        self._waiting: list[tuple[In, asyncio.Future[Out]]] = []
        self._task: asyncio.Task[None] | None = None
        self._elsewhere: Callable[[In], Awaitable[Out]] | None = None

    @contextlib.contextmanager
    def diverted(self, elsewhere: Callable[[In], Awaitable[Out]]) -> Iterator[None]:
        """Meanwhile, hand each call on, as to this batcher's copy in a replica."""
        self._elsewhere = elsewhere
        try:
            yield
        finally:
            self._elsewhere = None

    async def __call__(self, value: In) -> Out:
        if self._elsewhere:
            return await self._elsewhere(value)
        future: asyncio.Future[Out] = asyncio.get_running_loop().create_future()
        self._waiting.append((value, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return await future

    async def close(self) -> None:
        """Abandon the running batch, and cancel every call that is still waiting."""
        waiting, self._waiting = self._waiting, []
        for _, future in waiting:
            future.cancel()
        if self._task is not None:
            self._task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._task

    async def _drain(self) -> None:
        turn = _turns.setdefault(asyncio.get_running_loop(), asyncio.Lock())
        while self._waiting:
            # Models take turns in order, and a batch grows until its turn comes.
            async with turn:
                await self._let_callers_arrive()
                waiting = [call for call in self._waiting if not call[1].done()]
                batch, self._waiting = waiting[: self.batch_size], waiting[self.batch_size :]
                if batch:
                    await self._run(batch)

    async def _let_callers_arrive(self) -> None:
        for _ in range(MAX_QUIET_WAITS):
            before, worked = len(self._waiting), time.thread_time()
            await asyncio.sleep(QUIET_SECONDS)
            # A loop that is busy, as with saving the last batch's items, has more calls to come.
            idle = time.thread_time() - worked < QUIET_SECONDS / 2
            if (idle and len(self._waiting) == before) or before >= self.batch_size:
                return

    async def _run(self, batch: list[tuple[In, "asyncio.Future[Out]"]]) -> None:
        abandoned = threading.Event()
        _abandoned.set(abandoned)
        outputs: Sequence[Out | Exception]
        try:
            outputs = await asyncio.get_running_loop().run_in_executor(
                _worker, copy_context().run, self.function, [value for value, _ in batch]
            )
            if len(outputs) != len(batch):
                raise ValueError(f"A batch of {len(batch)} inputs gave {len(outputs)} outputs.")
        except asyncio.CancelledError:
            for _, future in batch:
                future.cancel()
            raise
        except Exception as error:
            if isinstance(error, MemoryError) and len(batch) > 1:
                self.batch_size = len(batch) // 2
                self._waiting[:0] = batch
                return
            outputs = [error] * len(batch)
        finally:
            abandoned.set()
        answered = list(zip(batch, outputs, strict=True))
        self._waiting[:0] = [call for call, output in answered if output is self.UNFINISHED]
        for (_, future), output in answered:
            if future.done() or output is self.UNFINISHED:
                continue
            if isinstance(output, Exception):
                future.set_exception(output)
            else:
                future.set_result(output)
