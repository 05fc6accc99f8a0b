"""What the service tells Prometheus."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

import debate

ROUTES = ("triaged", "checked", "repost")
SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)


class Metrics(Collector):
    def __init__(self, service: debate.Service) -> None:
        self._service, self._registry = service, CollectorRegistry()
        tasks = [service.run.policy] if service.run.policy else service.run.tasks
        # Open answers would make a series for each item.
        self._labels = {task.name: task.spellings() for task in tasks}
        self._requests = Histogram(
            "debate_request_seconds",
            "Requests to judge, by their HTTP status.",
            ["path", "status"],
            buckets=SECONDS,
            registry=self._registry,
        )
        self._rows = Counter(
            "debate_results",
            "Rows that were given to clients.",
            ["task", "status", "label", "route"],
            registry=self._registry,
        )
        self._broken = Counter(
            "debate_broken_rules", "Broken rules in those rows.", ["rule"], registry=self._registry
        )
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def count_request(self, path: str, status: int, seconds: float) -> None:
        self._requests.labels(path, status).observe(seconds)

    def count_rows(self, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            label = row["label"] if row["label"] in self._labels[row["task"]] else ""
            # A client's own column may be named `route`.
            route = row["route"] if row.get("route") in ROUTES else "debated"
            self._rows.labels(row["task"], row["status"], label, route).inc()
            for rule in row["rules"] if self._service.run.policy else ():
                self._broken.labels(rule).inc()

    def collect(self) -> Iterator[Metric]:
        service, spent = self._service, self._service.spent
        yield GaugeMetricFamily("debate_load", "Items under way or waiting.", service.load)
        yield GaugeMetricFamily("debate_capacity", "The most there may be.", service.capacity)
        drift = "1 while a trained judge has stopped deciding."
        yield GaugeMetricFamily("debate_drift", drift, bool(service.drift))
        for name, value in (("calls", spent.calls), ("tokens", spent.tokens), ("usd", spent.cost)):
            if value is not None:
                yield CounterMetricFamily(f"debate_model_{name}", "Spent on model calls.", value)

    def text(self) -> bytes:
        return generate_latest(self._registry)
