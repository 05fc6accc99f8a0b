"""Each run's scores and cost on the shared items, and the differences between runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, stdev
from typing import Any

from debate.evaluation.comparisons.standings import COST_UNITS, Difference, SeedSummary, Standing
from debate.evaluation.metrics.bootstrap import interval
from debate.evaluation.metrics.significance import holm, mcnemar, welch
from debate.evaluation.scores.verdicts import load_metrics, measure
from debate.evaluation.systems.entries import Entry, Scorable
from debate.evaluation.systems.marks import Marked


@dataclass(frozen=True)
class Contender:
    """A run or a predictions file under a name. A sweep's runs also have a variant and a seed."""

    name: str
    source: Scorable
    variant: str | None = None
    seed: int | None = None
    players: tuple[str, ...] = ()
    """In cross-play, the names of its two debaters."""


@dataclass(frozen=True)
class Measured:
    """A run on the shared items. `draws` has each metric's value in each resample."""

    contender: Contender
    marked: Marked
    entries: list[Entry]
    standing: Standing
    correct: list[bool]
    draws: dict[str, Any]


def measure_run(contender: Contender, marked: Marked, entries: list[Entry], seed: int) -> Measured:
    predictions = marked.predictions(entries)
    values, draws = measure(load_metrics(), predictions, seed)
    # An item that failed halfway would make a run look cheap.
    used = [e.usage for e in entries if e.usage and e.status not in ("failed", "pending")]

    def mean(name: str) -> Any:
        return known_mean(getattr(usage, name) for usage in used)

    standing = Standing(
        name=contender.name,
        path=marked.system.name,
        variant=contender.variant,
        seed=contender.seed,
        scores=values,
        intervals={name: interval(draws[name]) if name in draws else None for name in values},
        calls=mean("calls"),
        tokens=mean("tokens"),
        cost=mean("cost"),
        # An export holds no timings.
        seconds=None if marked.system.run is None else mean("seconds"),
        complete=all(entry.status in ("decided", "undecided") for entry in entries),
    )
    return Measured(contender, marked, entries, standing, predictions.correct, draws)


def known_mean(amounts: Iterable[Any]) -> Any:
    """The mean, or None if any amount is unknown."""
    each = list(amounts)
    return fmean(each) if each and None not in each else None


def differences(measured: list[Measured], *, all_pairs: bool) -> list[Difference]:
    found = [_difference(run, against) for against, run in _pairs(measured, all_pairs)]
    for difference, p in zip(found, holm([each.p for each in found]), strict=True):
        difference.p_holm = p
    return found


def _pairs(measured: list[Measured], every: bool) -> list[tuple[Measured, Measured]]:
    """In a sweep, a run meets the first variant's run of the same seed."""
    first = measured[0].standing
    if every:
        return list(combinations(measured, 2))
    baselines = {
        each.standing.seed: each
        for each in measured
        if first.variant is not None and each.standing.variant == first.variant
    }
    if len(baselines) == len(measured):
        baselines = {}
    pairs = ((baselines.get(each.standing.seed, measured[0]), each) for each in measured)
    return [(baseline, each) for baseline, each in pairs if baseline is not each]


def _difference(run: Measured, against: Measured) -> Difference:
    outcomes = list(zip(run.correct, against.correct, strict=True))
    wins, losses = outcomes.count((True, False)), outcomes.count((False, True))
    scores: dict[str, float | None] = dict.fromkeys(run.standing.scores)
    intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(scores)
    for name, value in run.standing.scores.items():
        if value is not None and (other := against.standing.scores[name]) is not None:
            scores[name] = value - other
            intervals[name] = interval(run.draws[name] - against.draws[name])
    p = mcnemar(wins, losses)
    return Difference(
        run=run.standing.name,
        against=against.standing.name,
        scores=scores,
        intervals=intervals,
        wins=wins,
        losses=losses,
        p=p,
        p_holm=p,
    )


def over_seeds(standings: list[Standing]) -> list[SeedSummary]:
    summaries, samples = [], []
    for variant in dict.fromkeys(filter(None, (standing.variant for standing in standings))):
        runs = [standing for standing in standings if standing.variant == variant]
        columns = {
            n: [v for run in runs if (v := run.scores[n]) is not None] for n in runs[0].scores
        }
        full = {name: values for name, values in columns.items() if len(values) == len(runs)}
        if len(runs) > 1:
            samples.append(full)
            summaries.append(
                SeedSummary(
                    variant=variant,
                    seeds=len(runs),
                    mean={name: fmean(values) for name, values in full.items()},
                    deviation={name: stdev(values) for name, values in full.items()},
                    **{unit: known_mean(getattr(run, unit) for run in runs) for unit in COST_UNITS},
                )
            )
    for name, first in samples[0].items() if samples else ():
        tested = [
            (summary, p)
            for summary, sample in zip(summaries[1:], samples[1:], strict=True)
            if name in sample and (p := welch(first, sample[name])) is not None
        ]
        for (summary, _), p in zip(tested, holm([p for _, p in tested]), strict=True):
            summary.p[name] = p
    return summaries
