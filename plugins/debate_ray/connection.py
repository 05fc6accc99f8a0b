"""This process's one connection to Ray: to a cluster, or to a private Ray that it starts."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from debate import ServiceError, UsageError
from debate_ray.private import private_start
from debate_ray.scratch import scratch_folder

LOCAL = "local"
CONNECT_SECONDS = 10

# Ray's processes die with the thread that started them, so this one lasts.
_thread = ThreadPoolExecutor(1, "debate-ray")


class _Connection:
    """Shared by the sessions that are open together. A Ray that the user set up is left alone."""

    def __init__(self) -> None:
        self._sessions: set[object] = set()
        self._address: str | None = None
        self._stack = ExitStack()

    def join(self, session: object, address: str | None) -> bool:
        if not self._sessions and not ray.is_initialized():
            self._address = address or os.environ.get("RAY_ADDRESS") or LOCAL
            with ExitStack() as stack:
                stack.enter_context(_local() if self._address == LOCAL else _remote(self._address))
                self._stack = stack.pop_all()
        elif address and address != (self._address or ray.get_runtime_context().gcs_address):
            raise UsageError(
                f"This process already uses another Ray than {address}. "
                "Remove replicas.address, or use a process of its own."
            )
        self._sessions.add(session)
        return self._address == LOCAL

    def leave(self, session: object) -> None:
        self._sessions.discard(session)
        if not self._sessions:
            self._address = None
            self._stack.close()


_connection = _Connection()


@asynccontextmanager
async def connected(address: str | None) -> AsyncIterator[bool]:
    """Gives whether this Ray is our own, which has just this machine and its disk."""
    session, loop = object(), asyncio.get_running_loop()
    try:
        yield await loop.run_in_executor(_thread, _connection.join, session, address)
    finally:
        await asyncio.shield(loop.run_in_executor(_thread, _connection.leave, session))


@contextmanager
def _local() -> Iterator[None]:
    # The paths of Ray's sockets must be short, which they often aren't under TMPDIR.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    with scratch_folder("debate-ray", parent) as folder, ExitStack() as stack:
        with private_start() as settings:
            # Ray opens its own folder to every user, so that goes inside the private one.
            stack.enter_context(_ray(LOCAL, _temp_dir=str(folder / "r"), **settings))
        yield


@contextmanager
def _remote(address: str) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    with _ray(address):
        yield


def _check_reachable(address: str) -> None:
    """Ray itself would try for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if parts.path or not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except ValueError:
        raise UsageError(
            "Ray's address must be `auto`, or its head's HOST:PORT, such as 10.0.0.1:6379. "
            "Run this command on one of the cluster's machines."
        ) from None
    except OSError as error:
        raise ServiceError(
            f"No Ray answers at {address}: {error.strerror or error}. "
            "Start it with `ray start`, or leave the address out to use this machine."
        ) from None


@contextmanager
def _ray(address: str, **settings: Any) -> Iterator[None]:
    # Ray would print a native stack trace where `debate serve` shuts down in good order.
    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
    with ExitStack() as stack:
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", _log))
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **settings)
        except Exception as error:
            doing = "can't be started" if address == LOCAL else f"at {address} can't be joined"
            raise ServiceError(f"Ray {doing}: {error.__cause__ or error}") from error
        yield


def _log(message: dict[str, Any], ignore_prefix: bool) -> None:
    """Ray would print its notices on standard output, which is for results."""
    logging.getLogger("debate.ray").info("\n".join(message["lines"]))
