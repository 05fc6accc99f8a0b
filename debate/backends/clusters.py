"""What a plugin implements to run replicas, and how a session puts them to work."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

from debate.backends.base import Capabilities
from debate.components.base import Component
from debate.components.registry import build, name_of
from debate.components.replicas import Replicable, Replicas
from debate.errors import UsageError

_item: ContextVar[ExitStack | None] = ContextVar("item", default=None)


@contextmanager
def item_scope() -> Iterator[ExitStack]:
    """The same stack for all the work on one item. It closes when the item is finished."""
    if (current := _item.get()) is not None:
        yield current
        return
    with ExitStack() as stack:
        stack.callback(_item.reset, _item.set(stack))
        yield stack


@dataclass(frozen=True)
class Order:
    """One component's request for replicas."""

    component: Replicable
    replicas: Replicas

    @property
    def title(self) -> str:
        name = name_of(self.component).rpartition(":")[2]
        return f"the {self.component.kind[:-1]} '{name}'"


class Pool(Protocol):
    """The started replicas of one component. Each holds a `LocalWork`."""

    capabilities: Capabilities | None
    """What `LocalWork.start` returned."""

    async def call(self, name: str, value: Any) -> Any:
        """`LocalWork.call`, on the same replica throughout an `item_scope`."""


class Cluster(Component):
    """Machines that run replicas."""

    kind: ClassVar[str] = "clusters"

    address: str | None = None

    @abstractmethod
    def replicate(
        self, orders: Sequence[Order], folder: Path
    ) -> AbstractAsyncContextManager[Sequence[Pool]]:
        """A pool for each order. Images that replicas make go in the run's `folder`."""


def orders_of(components: Iterable[Component]) -> list[Order]:
    distinct = {id(each): each for each in components if isinstance(each, Replicable)}
    return [Order(each, each.replicas) for each in distinct.values() if each.replicas]


def cluster_for(orders: Sequence[Order]) -> Cluster:
    names = {order.replicas.cluster for order in orders}
    addresses = {order.replicas.address for order in orders if order.replicas.address}
    if len(names) > 1 or len(addresses) > 1:
        raise UsageError("A run has one cluster. Give all `replicas` the same `address`.")
    entry = {"name": names.pop(), "address": next(iter(addresses), None)}
    cluster: Cluster = build("clusters", entry, "replicas")
    return cluster


@asynccontextmanager
async def replicated(orders: Sequence[Order], folder: Path) -> AsyncIterator[dict[int, Pool]]:
    """Pools by their component's `id`. Meanwhile its batchers hand their calls to the pool."""
    if not orders:
        yield {}
        return
    async with cluster_for(orders).replicate(orders, folder) as pools:
        with ExitStack() as stack:
            for order, pool in zip(orders, pools, strict=True):
                for name, batcher in order.component.batchers().items():
                    stack.enter_context(batcher.diverted(partial(pool.call, name)))
            yield {id(order.component): pool for order, pool in zip(orders, pools, strict=True)}
