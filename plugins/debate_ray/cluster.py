"""The `ray` cluster. Importing this loads no Ray."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from debate import Cluster, Order, Pool, needs_extra


class RayCluster(Cluster):
    """Runs `replicas` as Ray actors, on this machine or on the cluster at an address."""

    @asynccontextmanager
    async def replicate(
        self, orders: Sequence[Order], folder: Path
    ) -> AsyncIterator[Sequence[Pool]]:
        with needs_extra("ray"):
            from debate_ray.connection import connected
            from debate_ray.pool import open_pools
        async with connected(self.address) as own, open_pools(orders, folder, own=own) as pools:
            yield pools
