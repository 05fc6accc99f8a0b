"""Scoring a policy with `rules` as a whole, beside each of its rules."""

from collections.abc import Sequence
from contextlib import suppress

from debate.evaluation.systems.entries import NothingToScore, System
from debate.evaluation.systems.gold import join_gold
from debate.evaluation.systems.marks import Marking
from debate.store.overall import overall_label
from debate.tasks.loader import load_task
from debate.tasks.rules import Rule
from debate.tasks.task import Task


def give_tasks(rules: Sequence[System]) -> None:
    """Rebuild the tasks of an export's rules, so that gold can be read as it is for their run."""
    whole = rules[0].whole
    if whole is None or isinstance(whole.task, Task):
        return
    policy = load_task({"extends": "moderation", "requires": []})
    said = [
        (post.answer.label, {entry.answer.label for entry in entries} - {None})
        for post, *entries in zip(whole.entries, *(rule.entries for rule in rules), strict=False)
    ]
    used = {str(label) for _, labels in said for label in labels}
    if not used <= policy.spellings().keys():
        # Where a post's rules have different labels, its own is the flagged one.
        flagged = next((label for label, labels in said if len(labels) > 1), None)
        if flagged is None:
            return
        policy = Task(question="", labels=dict.fromkeys(sorted(used), ()), flagged=flagged)
    ids = [str(rule.category) for rule in rules]
    named = {"name": whole.task, "rules": {id: Rule(text=id) for id in ids}}
    whole.task = policy.model_copy(update=named)
    for rule, task in zip(rules, whole.task.categories(), strict=True):
        rule.task = task


def join_whole_gold(whole: System, rules: Sequence[System], how: Marking) -> None:
    """Give each post the gold that its rules' gold implies, or else its own label if it has one.

    The rules must have their gold already. Those that a gold file is silent on must have none.
    """
    if not isinstance(policy := whole.task, Task):
        return
    if how.gold is not None:
        for entry in whole.entries:
            entry.gold = None
        with suppress(NothingToScore):
            join_gold(whole, how.gold, how.by, intersect=True)
    golds = [{entry.id: entry.gold for entry in rule.entries} for rule in rules]
    for entry in whole.entries:
        labels = (policy.label_for(gold.get(entry.id) or "") for gold in golds)
        entry.gold = overall_label(policy, labels) or policy.label_for(entry.gold or "")


def all_rules_right(rules: Sequence[System]) -> float | None:
    """Of the posts that are marked under every rule, the share that are right under them all."""
    marks = [
        {e.id: e.answer.correct for e in r.entries if e.answer.correct is not None} for r in rules
    ]
    shared = [id for id in marks[0] if all(id in each for each in marks)]
    return sum(all(each[id] for each in marks) for id in shared) / len(shared) if shared else None
