"""What each replica asks of Ray, and whether the cluster has it."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ray

from debate import Order, UsageError, printable

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Ray counts resources in ten-thousandths.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Resources:
    cpus: float
    gpus: float

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs and {self.gpus:g} GPUs"

    def actor_options(self) -> dict[str, Any]:
        variables = dict.fromkeys(THREAD_VARIABLES, str(max(1, int(self.cpus))))
        if not self.gpus:
            # Or its model would take a GPU that Ray gave to another replica.
            variables["CUDA_VISIBLE_DEVICES"] = ""
        environment = {"env_vars": variables}
        return {"num_cpus": self.cpus, "num_gpus": self.gpus, "runtime_env": environment}

    def holds(self, other: "Resources") -> bool:
        return other.cpus <= self.cpus + ROUNDING and other.gpus <= self.gpus + ROUNDING


def allot(orders: Sequence[Order], *, own: bool) -> list[Resources]:
    """For one replica of each order. A cluster that is too small may grow, unlike our own Ray."""
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    offers = [node["Resources"] for node in nodes if node["Alive"]]
    sizes = [Resources(offer.get("CPU", 0), offer.get("GPU", 0)) for offer in offers]
    default = _equal_share(orders, sizes[0].cpus) if own else 1
    wishes = [order.replicas for order in orders]
    allotted = [Resources(default if w.cpus is None else w.cpus, w.gpus) for w in wishes]
    needs = [each for each, wish in zip(allotted, wishes, strict=True) for _ in range(wish.count)]
    if _fit(needs, sizes):
        return allotted
    asked = "; ".join(
        f"{order.title} asks for {order.replicas.count} replicas with {each} each"
        for order, each in zip(orders, allotted, strict=True)
    )
    total = Resources(sum(size.cpus for size in sizes), sum(size.gpus for size in sizes))
    if own:
        raise UsageError(f"This machine has {total}, and {asked}. Ask for less under `replicas`.")
    logging.getLogger("debate").warning(
        printable(f"The cluster's {len(sizes)} nodes have {total} in all, and {asked}. ")
        + "Waiting for it to grow."
    )
    return allotted


def _equal_share(orders: Sequence[Order], cores: float) -> float:
    """Of the cores that nobody has asked for."""
    wishes = [order.replicas for order in orders]
    spare = max(0, cores - sum(wish.count * (wish.cpus or 0) for wish in wishes))
    share = spare / max(1, sum(wish.count for wish in wishes if wish.cpus is None))
    return math.floor(share) or math.floor(share * 1000) / 1000


def _fit(needs: list[Resources], sizes: list[Resources]) -> bool:
    """Largest first, each on the first node with room."""
    left = list(sizes)
    for need in sorted(needs, key=lambda need: (need.gpus, need.cpus), reverse=True):
        place = next((n for n, room in enumerate(left) if room.holds(need)), None)
        if place is None:
            return False
        left[place] = Resources(left[place].cpus - need.cpus, left[place].gpus - need.gpus)
    return True
