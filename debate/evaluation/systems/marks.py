"""From a run or a file to answers that are marked right or wrong."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from debate.config.loader import ConfigSource, Overrides
from debate.evaluation.metrics.base import Predictions
from debate.evaluation.systems.entries import (
    Answer,
    Entry,
    NothingToScore,
    Scorable,
    System,
    keep_labelled,
    read_systems,
)
from debate.evaluation.systems.grader import grade
from debate.evaluation.systems.labels import TaskSource, choose_task, pick_category, respell
from debate.records.items import Item, Row
from debate.records.verdict import most_probable
from debate.tasks.task import Task


@dataclass(frozen=True)
class Marking:
    """How answers are marked."""

    gold: list[Row] | None = None
    task: TaskSource = None
    forced: bool = False
    by: str | None = None
    intersect: bool = False
    config: ConfigSource = None
    overrides: Overrides = ()
    cache: str | Path | None = None
    encoding: str | None = None
    """Of a file of predictions."""


@dataclass(frozen=True)
class Marked:
    """A system whose every entry has a gold label and a mark."""

    system: System
    task: Task | None
    labels: tuple[str, ...]

    def predictions(self, entries: list[Entry]) -> Predictions:
        scaled = self.task is not None and self.task.scale is not None
        return Predictions(
            gold=[str(entry.gold) for entry in entries],
            predicted=[entry.answer.label for entry in entries],
            correct=[bool(entry.answer.correct) for entry in entries],
            probabilities=[entry.answer.probabilities for entry in entries],
            labels=self.labels,
            flagged=self.task.flagged if self.task else None,
            scores=[entry.answer.score for entry in entries] if scaled else [],
            gold_scores=[entry.gold_score or 0 for entry in entries] if scaled else [],
        )


def categories(source: Scorable, how: Marking, *, only_one: bool = False) -> list[System]:
    """Return every category, or the one that `how.task` picks."""
    reasons = any(row.references or row.targets for row in how.gold or ())
    systems = read_systems(source, how.by, how.encoding, explanations=reasons)
    if len(systems) > 1 and (only_one or how.task is not None):
        return [systems[pick_category(systems, how.task)]]
    for system in systems.values():
        system.among_others = len(systems) > 1
    return list(systems.values())


async def mark_system(system: System, how: Marking) -> Marked:
    keep_labelled(system)
    _note_unfinished(system)
    task = choose_task(system, how.task)
    labels = respell(system, task)
    open_task = task if task and not labels else None
    to_grade: list[tuple[Entry, Answer]] = []
    for entry in system.entries:
        for answer in entry.answers:
            if how.forced and answer.label is None:
                answer.label = most_probable(answer.probabilities)
            answer.correct = answer.label == entry.gold
            if open_task and answer.label is not None and not answer.correct:
                item = Item(id=entry.id, options=entry.options)
                answer.correct = open_task.same_answer(answer.label, entry.gold, item)
                if open_task.scoring == "model" and not answer.correct:
                    to_grade.append((entry, answer))
    if task and to_grade:
        await grade(system, task, to_grade, how.config, how.overrides, how.cache)
    return Marked(system, task, labels)


def _note_unfinished(system: System) -> None:
    statuses = Counter(entry.status for entry in system.entries)
    unfinished = {name: statuses[name] for name in ("failed", "pending", "refused")}
    tally = ", ".join(f"{count:,} {name}" for name, count in unfinished.items() if count)
    if unfinished["failed"] + unfinished["pending"] == len(system.entries):
        raise NothingToScore(
            f"No item of {system.name} is finished ({tally}), so there is nothing to score. "
            "Run its command again."
        )
    if tally:
        system.notes.append(f"Items that count as having no verdict: {tally}.")
