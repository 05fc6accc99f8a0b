"""The sync form of an async function, which also works inside a notebook's event loop."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        run = _in_a_thread if _loop_is_running() else asyncio.run
        result: T = run(function(*args, **kwargs))
        return result

    return call


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _in_a_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    started: Future[Any] = Future()

    async def main() -> T:
        started.set_result(asyncio.current_task())
        return await coroutine

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(asyncio.run, main())
        try:
            return outcome.result()
        except KeyboardInterrupt:
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
