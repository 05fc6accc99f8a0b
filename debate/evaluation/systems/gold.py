"""Gold labels and reasons from outside the predictions: a file of them, or a run's reviews."""

import heapq
from collections.abc import Mapping, Sequence
from typing import Any

from debate.config.loader import ConfigSource, Overrides, read_config
from debate.errors import UsageError, first_few
from debate.evaluation.systems.content import Content, match_content
from debate.evaluation.systems.entries import (
    Answer,
    Entry,
    NothingToScore,
    System,
    group_of,
    match_ids,
)
from debate.inputs.rows import InputOptions
from debate.records.items import Row
from debate.store.run import read_reviews, reviewed_labels
from debate.tasks.task import Task
from debate.util.yaml_files import validate


def gold_options(config: ConfigSource, overrides: Overrides) -> tuple[InputOptions, Overrides]:
    """The config's `input` section, and the overrides that are about something else."""
    given = overrides if isinstance(overrides, Mapping | str) else list(overrides)
    section = read_config(config, given)[0].get("input", {})
    options = validate(InputOptions, section, "input").model_copy(update={"images": False})

    def is_other(key: str) -> bool:
        return key.partition("=")[0].partition(".")[0].strip() != "input"

    if isinstance(given, Mapping):
        return options, {key: value for key, value in given.items() if is_other(key)}
    return options, list(filter(is_other, [given] if isinstance(given, str) else given))


def own_gold(gold: list[Row], task: Task | str | None, *, among_others: bool) -> list[Row]:
    """The rows with one category's labels: its part of an export, or its column of a table."""
    # An export of a policy with `rules` has a column for each rule.
    names = {None if row.earlier else row.task for row in gold}
    name = task.name if isinstance(task, Task) else task
    if len(names) > 1 or (among_others and names != {None}):
        if name not in names:
            raise NothingToScore(
                f"The gold file is an export of {first_few(sorted(filter(None, names)))}, so "
                "there is nothing to score. Give --gold an export of the same category."
            )
        return [row for row in gold if row.task == name]
    if isinstance(task, str):
        task = Task(name=task, question="", labels="open", gold=task)
    own = [task.with_own_gold(row) for row in gold] if task else []
    # One label column can't answer several questions, but it can answer the one that was picked.
    return own if among_others or any(row.gold is not None for row in own) else gold


def join_gold(system: System, gold: list[Row], by: str | None, *, intersect: bool) -> None:
    """Give entries the labels, reasons and targets of a gold file, where it has any."""
    rows = {row.id: row for row in own_gold(gold, system.task, among_others=system.among_others)}
    empty: dict[str, Any] = {"gold": None, "references": (), "targets": ()}
    replaced = {k: v for k, v in empty.items() if any(getattr(row, k) for row in rows.values())}
    if not replaced:
        raise NothingToScore(
            "The gold file has no labels or reasons, so there is nothing to score. "
            "Name its column, as in --set input.columns.label=HEADER."
        )
    system.has_gold_file = "gold" in replaced
    matches = _partners(system, rows)
    for entry in system.entries:
        row = rows.pop(matches[entry.id]) if entry.id in matches else None
        for name, nothing in replaced.items():
            setattr(entry, name, getattr(row, name, nothing))
        if row is not None:
            system.columns.update(row.columns)
            if system.has_gold_file and entry.options and entry.options != row.options:
                entry.gold = _among(entry.options, row)
            entry.options = entry.options or row.options
            entry.texts = entry.texts or tuple(filter(None, [row.text]))
            entry.group = group_of(row, by) or entry.group
    absent = [row for row in rows.values() if any(getattr(row, name) for name in replaced)]
    if absent:
        _add_absent(system, absent, by, intersect)


def _partners(system: System, rows: Mapping[str, Row]) -> dict[str, str]:
    """The id of each entry's gold row. Ids are trusted only while their contents agree."""
    own = system.contents
    theirs = {id: Content.of(row) for id, row in rows.items()}
    by_id = match_ids(own, theirs)
    clashing = [id for id in own if id in by_id and own[id].contradicts(theirs[by_id[id]])]
    numbered = any(row.numbered for row in rows.values())
    if by_id and not clashing and not numbered:
        return by_id
    if by_content := match_content(own, theirs):
        if clashing and not numbered:
            system.notes.append(
                f"{len(clashing):,} ids ({first_few(clashing)}) stand for other items in the "
                "gold file, so rows are joined by their content."
            )
        return by_content
    if clashing:
        raise UsageError(
            f"{len(clashing):,} ids of {system.name} ({first_few(clashing)}) stand for other "
            "items in the gold file, and no item's text or image is in both. Check the split."
        )
    if not by_id:
        raise UsageError(
            f"No id of {system.name} ({first_few(own)}) is in the gold file "
            f"({first_few(rows)}), so there is nothing to score. Check the split."
        )
    system.notes.append("The gold file has no ids, so its rows are joined by their number.")
    return by_id


def _among(options: Mapping[str, str], row: Row) -> str | None:
    """The row's gold as one of these options, which are its own in another order."""
    text = row.options.get(row.gold or "")
    return next((label for label in options if options[label] == text), row.gold)


def _add_absent(system: System, absent: list[Row], by: str | None, intersect: bool) -> None:
    system.without_prediction = len(absent)
    note = f"{len(absent):,} gold rows ({first_few(row.id for row in absent)}) have no prediction"
    # A run records every item that it was given. Another system may have skipped the hard ones.
    if intersect or system.task is not None:
        system.notes.append(f"{note}, and are left out.")
        return
    lacking = "verdict" if system.has_verdicts else "explanation"
    system.notes.append(f"{note}, and count as having no {lacking}. --intersect leaves them out.")
    for row in absent:
        entry = Entry(row.id, row.gold, Answer(), "missing", row.options, group=group_of(row, by))
        entry.references, entry.targets = row.references, row.targets
        system.entries.append(entry)


def join_labels(
    systems: Sequence[System], gold: list[Row] | None, by: str | None, *, intersect: bool
) -> list[str]:
    """Give one category's systems their gold, from a file or reviews. Returns notes on that."""
    for system in systems if gold is not None else ():
        try:
            join_gold(system, gold or [], by, intersect=intersect)
        except NothingToScore:
            for entry in system.entries:
                entry.gold = None
            raise
    return _join_reviews(systems)


def _join_reviews(systems: Sequence[System]) -> list[str]:
    """Give entries the labels that people gave them, unless a gold file gives labels.

    The latest review in any of the runs counts for all, so that all meet the same labels.
    Returns what a reader of the scores must be told.
    """
    runs = [(system.shared_id, system.run) for system in systems if system.run]
    by_run = ([(shared(r.id), r) for r in read_reviews(run)] for shared, run in runs)
    # These also hold the reposts that inherit a review.
    labels = {
        shared(id): label for shared, run in runs for id, label in reviewed_labels(run).items()
    }
    labels |= {
        id: review.label
        for id, review in heapq.merge(*by_run, key=lambda each: each[1].time)
        if review.current and review.label is not None
    }
    if not labels:
        return []
    if any(system.has_gold_file for system in systems):
        return [f"The gold file is used in place of {len(labels):,} reviews."]
    for system in systems:
        reviewed = [entry for entry in system.entries if system.shared_id(entry.id) in labels]
        system.reviewed = len(reviewed)
        for entry in reviewed:
            entry.gold = labels[system.shared_id(entry.id)]
    return [
        f"{len(labels):,} gold labels are from reviews. If those items were not picked at "
        "random, the scores may not hold for the rest."
    ]
