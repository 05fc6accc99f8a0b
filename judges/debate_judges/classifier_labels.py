"""Turning a classifier's scores for its own labels into probabilities for a task's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from debate import Task, UsageError, suggest

Given = Mapping[str, Sequence[str]]
"""A label or category of the task, with the classifier's labels that stand for it."""


def for_task(given: Given, task: Task) -> dict[str, tuple[str, ...]]:
    """Key a config's map by the task's labels. A category's name stands for its flagged label."""
    if not isinstance(task.labels, dict):
        raise UsageError(f"A classifier needs a task with fixed labels, unlike '{task.name}'.")
    for key in given.keys() - set(task.among_rules) if task.among_rules else ():
        raise UsageError(
            f"`labels` has '{key}', which is no rule. {suggest(key, task.among_rules)}"
        )
    if task.name in given and task.flagged and task.name not in task.labels:
        return {task.flagged: tuple(given[task.name])}
    if task.among_rules:
        raise UsageError(f"`labels` must list the classifier's labels for the rule '{task.name}'.")
    for key in given.keys() - task.labels.keys():
        raise UsageError(
            f"`labels` has '{key}', which is no label of the task '{task.name}'. "
            f"{suggest(key, [*task.labels, task.name])}"
        )
    return {label: tuple(names) for label, names in given.items()}


@dataclass(frozen=True)
class LabelMap:
    """Each of a task's labels, with the classifier's labels that count for it."""

    groups: dict[str, set[str]]
    independent: bool
    """Whether each score is a yes or no of its own. Otherwise the scores sum to one."""

    @classmethod
    def of(
        cls, given: Given, task: Task, model: str, own: Collection[str], independent: bool
    ) -> Self:
        """Complete a map from `for_task` for one model, or refuse it if it is ambiguous."""
        given = given or _by_name(task, own)
        groups = {label: set(given.get(label, ())) & set(own) for label in task.spellings()}
        named = [name for names in groups.values() for name in names]
        rest = set(own).difference(named)
        empty = [label for label, names in groups.items() if not names]
        problem = None
        if twice := sorted(name for name in named if named.count(name) > 1):
            problem = f"'{twice[0]}' stands for two labels of the task"
        elif len(empty) > 1:
            problem = f"nothing stands for '{empty[0]}' or for '{empty[1]}'"
        elif independent and (len(groups), len(empty)) != (2, 1):
            problem = "it scores each label by itself, so map just one of a task's two labels"
        elif not independent and rest and not empty:
            problem = f"'{min(rest)}' stands for nothing"
        elif not independent and empty and not rest:
            problem = f"nothing is left for '{empty[0]}'"
        if problem:
            listed = ", ".join([*own][:20]) + (", ..." if len(own) > 20 else "")
            raise UsageError(
                f"The labels of '{model}' ({listed}) don't map to those of '{task.name}': "
                f"{problem}. Give the judge `labels: {{{task.flagged or 'LABEL'}: [...]}}`."
            )
        if not independent:
            groups |= dict.fromkeys(empty, rest)
        return cls(groups, independent)

    def probabilities(self, scores: Mapping[str, float]) -> dict[str, float]:
        """Add up each group's scores, or take the highest where they are independent."""
        found = {label: [scores[name] for name in names] for label, names in self.groups.items()}
        if not self.independent:
            return {label: min(sum(each), 1) for label, each in found.items()}
        highest = max(score for each in found.values() for score in each)
        return {label: highest if each else 1 - highest for label, each in found.items()}


def _by_name(task: Task, own: Collection[str]) -> Given:
    """Match labels by their spellings, if all of them match. A number says nothing of meaning."""
    spelled = {
        spelling.casefold(): label
        for label, more in task.spellings().items()
        for spelling in (label, *more)
        if not spelling.isdigit() or spelling == label
    }
    found = {name: spelled.get(name.casefold()) for name in own}
    if None in found.values():
        return {}
    return {label: [name for name in own if found[name] == label] for label in task.spellings()}
