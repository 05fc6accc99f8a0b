"""`compare`: whether one run is really better than another, and at what cost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from debate.config.loader import ConfigSource
from debate.errors import UsageError
from debate.evaluation.comparisons.cross_play import cross_play
from debate.evaluation.comparisons.equal_cost import at_equal_cost
from debate.evaluation.comparisons.manifest import read_manifest
from debate.evaluation.comparisons.measuring import Contender, differences, measure_run, over_seeds
from debate.evaluation.comparisons.pairs import pair_up
from debate.evaluation.comparisons.result import Comparison as Comparison
from debate.evaluation.systems.content import Contents
from debate.evaluation.systems.entries import (
    NothingToScore,
    Scorable,
    System,
    checked_rows,
    is_run,
    shared_ids,
)
from debate.evaluation.systems.gold import gold_options, join_labels
from debate.evaluation.systems.labels import TaskSource, pick_category
from debate.evaluation.systems.marks import Marked, Marking, categories, mark_system
from debate.evaluation.systems.policies import give_tasks, join_whole_gold
from debate.inputs.rows import Source
from debate.store.run import Run, as_run
from debate.tasks.task import Task
from debate.util.sync import blocking


class _Pairing(NamedTuple):
    intersect: bool
    all_pairs: bool
    seed: int
    only: Collection[str] | None
    forced: bool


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
    rows = None if gold is None else list(checked_rows(gold, options))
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
    only: Contents | None = None,
) -> Comparison:
    """Compare one category, or a policy with `rules` as a whole and then rule by rule.

    `only` limits it to some items.
    """
    read, markings = _read_all(contenders, how)
    _share_ids(read, only or {})

    async def compared(systems: Sequence[System], notes: list[str]) -> Comparison:
        marked = [await mark_system(*each) for each in zip(systems, markings, strict=True)]
        return _comparison(
            contenders, marked, notes, _Pairing(intersect, all_pairs, seed, only, how.forced)
        )

    def joined(systems: Sequence[System]) -> list[str]:
        return join_labels(systems, how.gold, how.by, intersect=how.intersect)

    wholes = [each[0].whole for each in read if each[0].whole and how.task is None]
    if len(wholes) < len(read):
        systems = [_sole(each) for each in read]
        return await compared(systems, joined(systems))
    by_name = [{str(rule.category): rule for rule in each} for each in read]
    if any(each.keys() != by_name[0].keys() for each in by_name):
        raise UsageError("These runs have different rules. Pick one that they share with --task.")
    rules = {name: [each[name] for each in by_name] for name in by_name[0]}
    notes, by_rule = {}, {}
    for name, systems in rules.items():
        with suppress(NothingToScore):
            notes[name] = joined(systems)
    for whole, own in zip(wholes, read, strict=True):
        join_whole_gold(whole, own, how)
    for name in notes:
        with suppress(NothingToScore):
            by_rule[name] = await compared(rules[name], notes[name])
    unscored = [f"The rule {name} has no gold labels." for name in rules if name not in by_rule]
    return (await compared(wholes, unscored)).model_copy(update={"categories": by_rule})


def _comparison(
    contenders: Sequence[Contender], marked: list[Marked], notes: list[str], pairing: _Pairing
) -> Comparison:
    intersect, all_pairs, seed, only, forced = pairing
    aligned, left_out = pair_up([each.system for each in marked], intersect=intersect, only=only)
    notes += left_out
    for contender, each in zip(contenders, marked, strict=True):
        notes += [f"{contender.name}: {note}" for note in each.system.notes]
    measured = [measure_run(*each, seed) for each in zip(contenders, marked, aligned, strict=True)]
    standings, quality = [each.standing for each in measured], _quality(marked[0].task)
    played = cross_play(measured, seed)
    return Comparison(
        n=len(aligned[0]),
        forced=forced,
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


def _read_all(
    contenders: Sequence[Contender], how: Marking
) -> tuple[list[list[System]], list[Marking]]:
    """Each one's categories, and how to mark it.

    Files are read in the labels of the first run, so that `1` and a label's name agree.
    """
    first = next(filter(None, (as_run(contender.source) for contender in contenders)), None)
    has_one_task = first is not None and len(first.tasks) == 1 and first.policy is None
    for_files = (
        replace(how, task=first.task) if first and has_one_task and how.task is None else how
    )
    markings = [how if is_run(contender.source) else for_files for contender in contenders]
    read = [categories(c.source, marking) for c, marking in zip(contenders, markings, strict=True)]
    for systems in read:
        give_tasks(systems)
    return read, markings


def _share_ids(read: list[list[System]], wanted: Contents) -> None:
    """Give each item one id in all the contenders: that of the first to have it."""
    known = dict(wanted)
    for systems in read:
        contents = systems[0].contents
        ids = shared_ids(contents, known)
        known = {ids[id]: content for id, content in contents.items()} | known
        for system in filter(None, [*systems, systems[0].whole]):
            system.shared_ids = ids


def _sole(systems: list[System]) -> System:
    """The one category of a run or file. Of several, `--task` must have picked it."""
    if len(systems) > 1:
        pick_category((system.category for system in systems), None)
    return systems[0]
