"""Quality at equal cost, read from each protocol's cost curve.

A point between two runs is what one gets by giving some items to the cheaper run and the rest to
the dearer. Nothing is read off beyond a curve's ends.
"""

import json
from bisect import bisect_left
from collections import Counter
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from debate.evaluation.comparisons.measuring import Measured
from debate.evaluation.comparisons.standings import Budgeted, EqualCost, cost_unit
from debate.evaluation.metrics.bootstrap import interval
from debate.store.run import Run


class _Point(NamedTuple):
    cost: float
    values: Any
    """The quality, and then its value in each resample."""


def at_equal_cost(measured: list[Measured], metric: str) -> EqualCost | None:
    """None unless one protocol was run at several costs, and another was run within them."""
    runs = [each for each in measured if each.marked.system.run and metric in each.draws]
    if (unit := cost_unit([each.standing for each in runs])) is None:
        return None
    curves = _curves(runs, metric, unit)
    if all(len(points) == 1 for points in curves.values()):
        return None
    budgets = []
    for cost in sorted({point.cost for points in curves.values() for point in points}):
        read = {
            name: _read_off(points, cost)
            for name, points in curves.items()
            if points[0].cost <= cost <= points[-1].cost
        }
        if len(read) > 1:
            quality = {name: float(values[0]) for name, values in read.items()}
            intervals = {name: interval(values[1:]) for name, values in read.items()}
            budgets.append(Budgeted(cost=cost, quality=quality, intervals=intervals))
    return EqualCost(unit=unit, budgets=budgets) if budgets else None


def _curves(runs: list[Measured], metric: str, unit: str) -> dict[str, list[_Point]]:
    """Runs share a curve if only their protocol's options differ, and a point if only seeds do."""
    groups: dict[tuple[str, str], dict[str, list[Measured]]] = {}
    for each in runs:
        protocol, rest = _settings(Run(each.marked.system.name))
        options = json.dumps(protocol, sort_keys=True)
        groups.setdefault((protocol["name"], rest), {}).setdefault(options, []).append(each)
    uses = Counter(name for name, _ in groups)
    curves = {}
    for (name, _), by_options in groups.items():
        first = next(iter(by_options.values()))[0].standing
        points = [
            _Point(
                fmean(getattr(each.standing, unit) for each in seeds),
                np.mean(
                    [np.append(e.standing.scores[metric] or 0, e.draws[metric]) for e in seeds], 0
                ),
            )
            for seeds in by_options.values()
        ]
        label = name if uses[name] == 1 else f"{name} (as {first.variant or first.name})"
        curves[label] = sorted(points, key=lambda point: point.cost)
    return curves


def _settings(run: Run) -> tuple[dict[str, Any], str]:
    """The run's protocol, and the rest of what makes it the system that it is."""
    judged = run.meta["config"]
    held = run.meta.get("debate", judged)
    models = [{n: b.get("model") for n, b in each["backends"].items()} for each in (held, judged)]
    rest = [
        models,
        judged["task"],
        judged["judge"],
        judged.get("triage"),
        held["debaters"],
        held["enrichers"],
    ]
    return held["protocol"], json.dumps(rest, sort_keys=True)


def _read_off(points: list[_Point], cost: float) -> Any:
    above = bisect_left(points, cost, key=lambda point: point.cost)
    if points[above].cost == cost:
        return points[above].values
    low, high = points[above - 1], points[above]
    return low.values + (high.values - low.values) * (cost - low.cost) / (high.cost - low.cost)
