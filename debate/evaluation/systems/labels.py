"""Finding the task that labels belong to, and giving each label one spelling."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from debate.components.registry import registered
from debate.config.defaults import default_config
from debate.errors import UsageError, first_few, suggest
from debate.evaluation.systems.entries import Answer, Entry, System
from debate.inputs.gold import unknown_gold_error, unknown_gold_remark
from debate.records.items import Item
from debate.tasks.loader import load_task, load_tasks
from debate.tasks.task import MAX_SCALE_POINTS, Task

TaskSource = Task | str | Path | Mapping[str, Any] | None
Speller = Callable[[str], str | None]

_DECIMAL = re.compile(r"-?\d{1,9}(\.\d+)?")


def choose_task(system: System, given: TaskSource) -> Task | None:
    """The task to score by. None takes the labels as they are."""
    if given is not None and given != system.category:
        return _given_task(given)
    if isinstance(system.task, Task):
        return system.task
    named = _registered_task(system.task) if system.task in list(registered("tasks")) else None
    if named and (named.labels == "open" or named.pairwise):
        return named
    if all(len(entry.options) > 1 for entry in system.entries):
        return Task(name=system.task or "multiple choice", question="", labels="options")
    if named and _fits(named, system.entries):
        return named
    if scale := _scale_of(system.entries):
        return load_task({"name": system.task or "scores", "question": "", "scale": scale})
    name = default_config()["task"]
    return default if name and _fits(default := _registered_task(name), system.entries) else None


def _scale_of(entries: list[Entry]) -> list[int] | None:
    """The range of an export's scores, which doesn't state its scale."""
    scores = [entry.answer.score for entry in entries if entry.answer.score is not None]
    labels = (each for entry in entries for each in (entry.gold, entry.answer.label) if scores)
    scores += [float(label) for label in labels if label and _DECIMAL.fullmatch(label)]
    low, high = math.floor(min(scores, default=0)), math.ceil(max(scores, default=0))
    return [low, high] if 0 < high - low < MAX_SCALE_POINTS else None


def _fits(task: Task, entries: list[Entry]) -> bool:
    """Whether the labels are the task's. A stray one on one side must not become a class."""
    gold = {entry.gold for entry in entries if entry.gold is not None}
    predicted = {entry.answer.label for entry in entries if entry.answer.label is not None}
    whole = [all(map(task.label_for, side)) for side in (gold, predicted)]
    # A bare 1 or `yes` fits any task that flags, so it is no evidence.
    named = any(map(task.model_copy(update={"flagged": None}).label_for, gold | predicted))
    return all(whole) or (any(whole) and named)


def pick_category(names: Iterable[str | None], given: TaskSource) -> str:
    """The category that a name, or a task's own name, means."""
    known = list(filter(None, names))
    if given is None:
        if len(known) > 1:
            raise UsageError(
                f"There are several categories ({first_few(known)}). Pick one with --task."
            )
        return known[0]
    is_name = isinstance(given, str) and (given in known or not Path(given).is_file())
    name = str(given) if is_name else _given_task(given).name
    if name not in known:
        raise UsageError(f"There is no category '{name}'. {suggest(name, known)}")
    return name


def with_one_task(data: dict[str, Any], folder: Path, name: str | None) -> dict[str, Any]:
    """A config's data, less its other categories."""
    if not isinstance(data.get("task"), list):
        return data
    tasks = {task.name: task for task in load_tasks(data["task"], folder)}
    return data | {"task": tasks[pick_category(tasks, name)]}


def _given_task(given: Task | str | Path | Mapping[str, Any]) -> Task:
    return _registered_task(given) if given in list(registered("tasks")) else load_task(given)


def _registered_task(name: object) -> Task:
    # Scoring needs only the labels, so a task's required policy may be missing.
    return load_task({"extends": name, "requires": []})


def respell(system: System, task: Task | None) -> tuple[str, ...]:
    """Rewrite gold labels, verdicts and probabilities in the task's labels, and return those.

    Entries whose gold the task can't score are left out, with a note.
    """
    if task and task.labels == "options" and not any(entry.options for entry in system.entries):
        raise UsageError(
            f"The task '{task.name}' needs each item's options, and {system.name} has none. "
            "Give --gold a file that has them."
        )
    spell: Speller = cache(task.label_for) if task else str
    is_open = task is not None and task.labels == "open"
    unknown: list[str] = []
    unread: list[str] = []
    labels = dict.fromkeys(task.spellings() if task else _own_labels(system.entries))
    for entry in system.entries:
        if task is not None and task.labels == "options":
            item = Item(id=entry.id, options=entry.options)
            spell = partial(task.label_for, item=item)
            labels |= dict.fromkeys(task.spellings(item))
        given = str(entry.gold)
        entry.gold = spell(given)
        if entry.gold is None:
            unknown.append(given)
        for answer in () if is_open else entry.answers:
            if (label := answer.label) is not None:
                answer.label = spell(label)
                if answer.label is None:
                    unread.append(label)
            _respell_probabilities(answer, spell, list(labels), entry.id)
        if task is not None and task.scale:
            _round_to_scale(entry)
        if entry.status == "decided" and entry.answer.label is None:
            entry.status = "undecided"
    if unknown and task:
        _leave_out_unknown(system, task, unknown)
    if unread:
        system.notes.append(
            f"{len(unread):,} predictions ({first_few(unread)}) are none of the labels, "
            "and count as having no verdict."
        )
    return tuple(labels)


def _round_to_scale(entry: Entry) -> None:
    """Keep each number as a score, and take the nearest whole one as the label."""
    if entry.gold is not None:
        entry.gold_score = float(entry.gold)
        entry.gold = str(math.floor(entry.gold_score + 0.5))
    for answer in entry.answers:
        if answer.label is not None:
            answer.score = float(answer.label) if answer.score is None else answer.score
            answer.label = str(math.floor(float(answer.label) + 0.5))


def _leave_out_unknown(system: System, task: Task, unknown: list[str]) -> None:
    if len(unknown) == len(system.entries):
        raise unknown_gold_error(task, unknown)
    system.unknown_gold = len(unknown)
    system.entries = [entry for entry in system.entries if entry.gold is not None]
    system.notes.append(unknown_gold_remark(task, unknown))


def _own_labels(entries: list[Entry]) -> list[str]:
    answers = (a.label for e in entries for a in e.answers)
    leanings = (label for entry in entries for label in entry.answer.probabilities or ())
    seen = {*(entry.gold for entry in entries), *answers, *leanings}
    return sorted(label for label in seen if label is not None)


def _respell_probabilities(answer: Answer, spell: Speller, labels: list[str], id: str) -> None:
    if not answer.probabilities:
        return
    merged: dict[str, float] = {}
    for spelling, chance in answer.probabilities.items():
        if not math.isfinite(chance):
            raise UsageError(f"The probabilities of '{id}' hold {chance}. Give numbers, or null.")
        if (label := spell(spelling)) is not None:
            merged[label] = merged.get(label, 0) + chance
    if len(labels) == 2 and len(merged) == 1:
        merged = dict.fromkeys(labels, 1 - sum(merged.values())) | merged
    answer.probabilities = merged or None
