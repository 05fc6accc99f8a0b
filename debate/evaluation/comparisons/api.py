"""`compare`: whether one run is really better than another, and at what cost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from debate.config.loader import ConfigSource
from debate.errors import UsageError
from debate.evaluation.comparisons.cross_play import cross_play
from debate.evaluation.comparisons.equal_cost import at_equal_cost
from debate.evaluation.comparisons.manifest import read_manifest
from debate.evaluation.comparisons.measuring import Contender, differences, measure_run, over_seeds
from debate.evaluation.comparisons.pairs import pair_up
from debate.evaluation.comparisons.result import Comparison as Comparison
from debate.evaluation.systems.entries import Scorable, is_run, read_gold
from debate.evaluation.systems.gold import gold_options, join_gold, join_reviews
from debate.evaluation.systems.labels import TaskSource
from debate.evaluation.systems.marks import Marked, Marking, categories, mark_system
from debate.inputs.rows import Source
from debate.store.run import Run, as_run
from debate.tasks.task import Task
from debate.util.sync import blocking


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
    measured = [measure_run(*each, seed) for each in zip(contenders, marked, aligned, strict=True)]
    standings, quality = [each.standing for each in measured], _quality(marked[0].task)
    played = cross_play(measured, seed)
    return Comparison(
        n=len(aligned[0]),
        forced=how.forced,
        quality=quality,
        runs=standings,
        # No pairing of debaters is a baseline for the others.
        differences=differences(measured, all_pairs=all_pairs) if all_pairs or not played else [],
        over_seeds=over_seeds(standings),
        equal_cost=at_equal_cost(measured, quality),
        cross_play=played,
        notes=notes,
    )


def _quality(task: Task | None) -> str:
    if task and task.scale:
        return "spearman"
    return "macro_f1" if task is None or isinstance(task.labels, dict) else "accuracy"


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
            found.append((path / member.folder, member.contender(path)))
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
