"""A component's replicas: which one gets an item, and what happens when it dies."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debate import Capabilities, ItemError, Order, ServiceError, UsageError, item_scope, printable
from debate_ray.blueprint import Blueprint
from debate_ray.parcels import Parcel
from debate_ray.replica import Died, NotUp, Replica
from debate_ray.resources import Resources, allot

NO_POST = "from-replicas"
"""Where a picture is filed that a replica made from none."""
# After this many deaths a call runs alone, so that the next one shows whose fault they are.
SHARED_DEATHS = 2
MAX_KILLERS_IN_A_ROW = 5
POLL_SECONDS = 0.05
QUIET_WAIT_SECONDS = 20

log = logging.getLogger("debate")


@dataclass
class _Visit:
    """One item's stay in the pool."""

    replica: Replica | None = None
    kills: bool = False

    def move_to(self, replica: Replica | None) -> None:
        if self.replica:
            self.replica.items -= 1
        if replica:
            replica.items += 1
        self.replica = replica


class RayPool:
    def __init__(
        self, order: Order, blueprint: Blueprint, resources: Resources, folder: Path
    ) -> None:
        self.capabilities: Capabilities | None = None
        self._order = order
        self._resources = resources
        self._folder = folder
        self._visits: dict[ExitStack, _Visit] = {}
        self._killers_in_a_row = 0
        self._waiting = asyncio.Lock()
        self._waited = 0.0
        self._replicas = [Replica(order, blueprint, resources) for _ in range(order.replicas.count)]
        self._keepers = [asyncio.create_task(r.keep_up(self._on_loaded)) for r in self._replicas]

    async def start(self) -> None:
        await self._wait_for(all)

    async def call(self, name: str, value: Any) -> Any:
        parcel = Parcel.of(value)
        with item_scope() as item:
            reply = await self._deliver(self._visit(item), name, parcel)
        self._killers_in_a_row = 0
        post = next((image.post_digest for image in parcel.images), NO_POST)
        output = reply.open(reply.save_images(self._folder, post))
        if isinstance(output, Exception):
            raise output
        return output

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        closing = (replica.close() for replica in self._replicas)
        await asyncio.gather(*self._keepers, *closing, return_exceptions=True)

    def _visit(self, item: ExitStack) -> _Visit:
        if item not in self._visits:
            self._visits[item] = _Visit()
            item.callback(lambda: self._visits.pop(item).move_to(None))
        return self._visits[item]

    async def _deliver(self, visit: _Visit, name: str, parcel: Parcel) -> Parcel:
        deaths = 0
        while not visit.kills:
            replica = await self._replica_for(visit)
            try:
                return await replica.call(name, parcel, alone=deaths >= SHARED_DEATHS)
            except NotUp:
                continue
            except Died:
                deaths += 1
            if deaths > SHARED_DEATHS:
                visit.kills = True
                self._killers_in_a_row += 1
        if self._killers_in_a_row >= MAX_KILLERS_IN_A_ROW:
            raise ServiceError(
                f"Every item kills the replicas of {self._order.title}. They may lack memory: "
                "try fewer on a machine, or a smaller model."
            )
        raise ItemError(
            f"It killed {SHARED_DEATHS + 1} replicas of {self._order.title}, the last one by "
            "itself. It may need more memory than they have."
        )

    async def _replica_for(self, visit: _Visit) -> Replica:
        """An item stays where it is. A new one, or one whose replica died, takes the idlest."""
        while not (visit.replica and visit.replica.up):
            self._raise_if_broken()
            if up := [replica for replica in self._replicas if replica.up]:
                visit.move_to(min(up, key=lambda replica: replica.items + replica.calls))
            else:
                await self._wait_for(any)
        return visit.replica

    async def _wait_for(self, enough: Callable[[list[bool]], bool]) -> None:
        """Only waiting for room is limited. Copying and loading a model may take long."""
        limit = self._order.replicas.wait
        async with self._waiting:
            while not enough([replica.up for replica in self._replicas]):
                self._raise_if_broken()
                await asyncio.sleep(POLL_SECONDS)
                placed = [replica.placed for replica in self._replicas]
                before = self._waited
                self._waited += 0 if enough(placed) else POLL_SECONDS
                state = (
                    f"Ray has placed {sum(placed)} of the {len(placed)} replicas of "
                    f"{self._order.title}, with {self._resources} each"
                )
                if self._waited > limit:
                    raise ServiceError(
                        f"{state}, after {limit:g} s. Ask for less under `replicas`, add "
                        "machines, or raise replicas.wait."
                    )
                if before <= QUIET_WAIT_SECONDS < self._waited:
                    log.warning(printable(f"{state}. Waiting up to {limit:g} s for the rest."))
            self._waited = 0

    def _raise_if_broken(self) -> None:
        for keeper in self._keepers:
            if keeper.done():
                keeper.result()

    def _on_loaded(self, capabilities: Capabilities | None) -> None:
        first = self.capabilities = self.capabilities or capabilities
        if first and capabilities and first.revision != capabilities.revision:
            raise UsageError(
                f"The replicas of {self._order.title} have different models: {first.revision}, "
                f"and {capabilities.revision}. Set its `revision` and `dtype`."
            )


@asynccontextmanager
async def open_pools(
    orders: Sequence[Order], folder: Path, *, own: bool
) -> AsyncIterator[list[RayPool]]:
    pools: list[RayPool] = []
    try:
        for order, resources in zip(orders, allot(orders, own=own), strict=True):
            pools.append(RayPool(order, Blueprint.of(order, travels=not own), resources, folder))
        for pool in pools:
            await pool.start()
        yield pools
    finally:
        await asyncio.gather(*(pool.close() for pool in pools))
