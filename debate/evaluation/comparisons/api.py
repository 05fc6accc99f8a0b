"""`compare`: whether one run is really better than another, and at what cost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from debate.config.loader import ConfigSource
from debate.errors import UsageError
from debate.evaluation.comparisons.manifest import read_manifest
from debate.evaluation.comparisons.pairs import pair_up
from debate.evaluation.comparisons.result import Comparison as Comparison
from debate.evaluation.comparisons.standings import Difference, SeedSummary, Standing
from debate.evaluation.metrics.bootstrap import interval
from debate.evaluation.metrics.significance import holm, mcnemar, welch
from debate.evaluation.scores.verdicts import load_metrics, measure
from debate.evaluation.systems.entries import Entry, Scorable, is_run, read_gold
from debate.evaluation.systems.gold import gold_options, join_gold, join_reviews
from debate.evaluation.systems.labels import TaskSource
from debate.evaluation.systems.marks import Marked, Marking, categories, mark_system
from debate.inputs.rows import Source
from debate.store.run import Run, as_run
from debate.util.sync import blocking


@dataclass(frozen=True)
class Contender:
    """A run or a predictions file under a name. A sweep's runs also have a variant and a seed."""

    name: str
    source: Scorable
    variant: str | None = None
    seed: int | None = None


@dataclass(frozen=True)
class _Measured:
    standing: Standing
    correct: list[bool]
    draws: dict[str, Any]


async def acompare(
    runs: Iterable[Run | str | Path] | Mapping[str, Scorable] | str | Path,
    gold: Source | None = None,
    *,
    task: TaskSource = None,
    forced: bool = False,
    intersect: bool = False,
    all_pairs: bool = False,
    seed: int = 0,
    config: ConfigSource = None,
) -> Comparison:
    """Compare runs, predictions files or a sweep's folder with the first of them.

    A mapping gives them names. Runs over different items are refused unless `intersect` is set.
    """
    contenders = _contenders(runs)
    if len(contenders) < 2:
        raise UsageError("Comparing takes at least two runs, or a sweep's folder.")
    options, _ = gold_options(config, ())
    rows = None if gold is None else read_gold(gold, options)
    how = Marking(rows, task, forced, intersect=True, config=config, encoding=options.encoding)
    return await compare_contenders(
        contenders, how, intersect=intersect, all_pairs=all_pairs, seed=seed
    )


compare = blocking(acompare)


async def compare_contenders(
    contenders: Sequence[Contender],
    how: Marking,
    *,
    intersect: bool = False,
    all_pairs: bool = False,
    seed: int = 0,
    only: Collection[str] | None = None,
) -> Comparison:
    marked, notes = await _mark_all(contenders, how)
    aligned, left_out = pair_up([each.system for each in marked], intersect=intersect, only=only)
    notes += left_out
    for contender, each in zip(contenders, marked, strict=True):
        notes += [f"{contender.name}: {note}" for note in each.system.notes]
    measured = [_measure(*each, seed) for each in zip(contenders, marked, aligned, strict=True)]
    differences = [_difference(run, against) for against, run in _pairs(measured, all_pairs)]
    for difference, p in zip(differences, holm([d.p for d in differences]), strict=True):
        difference.p_holm = p
    standings, task = [each.standing for each in measured], marked[0].task
    return Comparison(
        n=len(aligned[0]),
        forced=how.forced,
        quality="macro_f1" if task is None or isinstance(task.labels, dict) else "accuracy",
        runs=standings,
        differences=differences,
        over_seeds=_over_seeds(standings),
        notes=notes,
    )


def _contenders(
    runs: Iterable[Run | str | Path] | Mapping[str, Scorable] | str | Path,
) -> list[Contender]:
    if isinstance(runs, Mapping):
        return [Contender(name, source) for name, source in runs.items()]
    given = [runs] if isinstance(runs, str | Path | Run) else runs
    found: list[tuple[Path, Contender]] = []
    for run in given:
        path = run.path if isinstance(run, Run) else Path(run)
        members = read_manifest(path)
        if members is None:
            found.append(
                (path, Contender(path.resolve().name, run if isinstance(run, Run) else path))
            )
        for member in members or ():
            folder = path / member.folder
            found.append((folder, Contender(member.name, folder, member.variant, member.seed)))
    if len({path.resolve() for path, _ in found}) < len(found):
        raise UsageError("One run is given twice. Name each once.")
    names = [contender.name for _, contender in found]
    return [
        each if names.count(each.name) == 1 else replace(each, name=str(path), variant=None)
        for path, each in found
    ]


async def _mark_all(
    contenders: Sequence[Contender], how: Marking
) -> tuple[list[Marked], list[str]]:
    """Files are read in the labels of the first run, so that `1` and a label's name agree."""
    runs = (as_run(contender.source) for contender in contenders)
    first = next(filter(None, runs), None)
    for_files = replace(how, task=first.task) if first and how.task is None else how
    systems = []
    for contender in contenders:
        (system,) = categories(
            contender.source, how if is_run(contender.source) else for_files, only_one=True
        )
        if how.gold is not None:
            join_gold(system, how.gold, how.by, intersect=how.intersect)
        systems.append(system)
    notes = join_reviews(systems)
    return [await mark_system(each, how if each.run else for_files) for each in systems], notes


def _measure(contender: Contender, marked: Marked, entries: list[Entry], seed: int) -> _Measured:
    predictions = marked.predictions(entries)
    values, draws = measure(load_metrics(), predictions, seed)
    # An item that failed halfway would make a run look cheap.
    used = [e.usage for e in entries if e.usage and e.status not in ("failed", "pending")]

    def mean(name: str) -> float | None:
        amounts = [getattr(usage, name) for usage in used]
        return fmean(amounts) if amounts and None not in amounts else None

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
    return _Measured(standing, predictions.correct, draws)


def _pairs(measured: list[_Measured], every: bool) -> list[tuple[_Measured, _Measured]]:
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


def _difference(run: _Measured, against: _Measured) -> Difference:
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


def _over_seeds(standings: list[Standing]) -> list[SeedSummary]:
    summaries, samples = [], []
    for variant in dict.fromkeys(filter(None, (standing.variant for standing in standings))):
        runs = [standing.scores for standing in standings if standing.variant == variant]
        columns = {name: [v for run in runs if (v := run[name]) is not None] for name in runs[0]}
        full = {name: values for name, values in columns.items() if len(values) == len(runs)}
        if len(runs) > 1:
            samples.append(full)
            summaries.append(
                SeedSummary(
                    variant=variant,
                    seeds=len(runs),
                    mean={name: fmean(values) for name, values in full.items()},
                    deviation={name: stdev(values) for name, values in full.items()},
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
