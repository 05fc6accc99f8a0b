"""One replica, as the driver sees it: a Ray actor that is loaded again after each restart."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import ActorDiedError, RayError, RayTaskError

from debate import Capabilities, DebateError, Order, ServiceError, UsageError, printable
from debate_ray.blueprint import Blueprint
from debate_ray.parcels import Parcel
from debate_ray.resources import Resources
from debate_ray.worker import Loaded, Worker

CHUNK_BYTES = 32 * 2**20
INLINE_BYTES = 90_000
MAX_PIECES = 16
CLOSE_SECONDS = 3
LOAD_ATTEMPTS = 3
# The component's own batcher and `concurrency` do the limiting.
MAX_CALLS = 10_000
FOR_EVER = -1
ACTOR = {"max_restarts": FOR_EVER, "max_concurrency": MAX_CALLS, "enable_task_events": False}

log = logging.getLogger("debate")
_Actor: Any = ray.remote(Worker)


class Died(Exception):
    """The replica died with this call under way."""


class NotUp(Exception):
    """The replica was gone before this call began."""


class Replica:
    def __init__(self, order: Order, blueprint: Blueprint, resources: Resources) -> None:
        self.up = False
        self.placed = False
        """Whether Ray has found room for it, since it last died."""
        self.items = 0
        self.calls = 0
        self._order = order
        self._blueprint = blueprint
        self._lost = asyncio.Event()
        self._gate = asyncio.Lock()
        self._running: set[asyncio.Future[Any]] = set()
        self._actor = _Actor.options(**ACTOR, **resources.actor_options()).remote()

    async def keep_up(self, on_loaded: Callable[[Capabilities | None], None]) -> None:
        while True:
            on_loaded(await self._load())
            self.up, self._lost = True, asyncio.Event()
            await self._lost.wait()

    async def call(self, name: str, parcel: Parcel, *, alone: bool) -> Parcel:
        """A call that runs `alone` is to blame if the replica dies."""
        self.calls += 1
        try:
            async with self._gate:
                if alone:
                    if self._running:
                        await asyncio.wait(self._running)
                    return await self._send(name, parcel)
            return await self._send(name, parcel)
        finally:
            self.calls -= 1

    async def close(self) -> None:
        if self.placed:
            with suppress(RayError, TimeoutError):
                await asyncio.wait_for(self._actor.close.remote(), CLOSE_SECONDS)
        ray.kill(self._actor)

    async def _send(self, name: str, parcel: Parcel) -> Parcel:
        if not self.up:
            raise NotUp
        lost = self._lost
        self._running.add(sent := self._actor.call.remote(name, *_pieces(parcel)).as_future())
        try:
            reply: bytes | None = await sent
        except RayTaskError as error:
            raise self._explained(error) from None
        except RayError as error:
            self._lose(lost)
            raise Died from error
        finally:
            self._running.remove(sent)
        if reply is None:
            self._lose(lost)
            raise NotUp
        return Parcel.from_bytes(reply)

    def _lose(self, lost: asyncio.Event) -> None:
        """The other calls that died with it may report after it is up again."""
        if not lost.is_set():
            self.up = self.placed = False
            lost.set()
            log.warning(printable(f"A replica of {self._order.title} died. Ray is restarting it."))

    async def _load(self) -> Capabilities | None:
        for _ in range(LOAD_ATTEMPTS):
            try:
                return await self._try_loading()
            except RayTaskError as error:
                raise self._explained(error) from None
            except RayError as error:
                self.placed, failure = False, error
                if isinstance(error, ActorDiedError) and error.actor_init_failed:
                    break
        raise ServiceError(
            f"A replica of {self._order.title} can't start. Its machine needs the same "
            f"debate-toolkit[ray] as this one, and enough memory.\n{failure}"
        )

    async def _try_loading(self) -> Capabilities | None:
        # With retries, a call waits for Ray to place the actor.
        versions = await self._actor.versions.options(max_task_retries=FOR_EVER).remote()
        self.placed = True
        self._compare(versions)
        for path in await self._actor.lacking.remote(self._blueprint.files):
            await self._copy(path)
        loaded: Loaded = await self._actor.load.remote(self._blueprint)
        capabilities, versions = loaded
        self._compare(versions)
        return capabilities

    async def _copy(self, path: Path) -> None:
        for name, (size, time) in self._blueprint.files[path].items():
            file = path / name
            if not file.is_file() or file.stat().st_mtime_ns != time:
                raise UsageError(f"{file} has changed since the run began. Run the command again.")
            with file.open("rb") as opened:
                for offset in range(0, max(size, 1), CHUNK_BYTES):
                    data = await asyncio.to_thread(opened.read, CHUNK_BYTES)
                    await self._actor.write.remote(path, name, offset, data, time)

    def _compare(self, theirs: dict[str, str]) -> None:
        for name, version in self._blueprint.versions.items():
            if theirs.get(name, version) != version:
                raise UsageError(
                    f"A replica of {self._order.title} has {name} {theirs[name]}, and this "
                    f"machine has {version}. Install the same one on every machine."
                )

    def _explained(self, error: RayTaskError) -> DebateError:
        cause = error.cause
        if isinstance(cause, DebateError):
            return type(cause)(f"On a replica of {self._order.title}: {cause}")
        remedy = " Install it on every machine." * isinstance(cause, ImportError)
        return ServiceError(
            f"A replica of {self._order.title} failed: {type(cause).__name__}: {cause}.{remedy}"
        )


def _pieces(parcel: Parcel) -> list[bytes]:
    """Ray puts an argument of over 100 kB in its object store, which triples a call's cost."""
    data = parcel.to_bytes()
    if len(data) > MAX_PIECES * INLINE_BYTES:
        return [data]
    return [data[start : start + INLINE_BYTES] for start in range(0, len(data), INLINE_BYTES)]
