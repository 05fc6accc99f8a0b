"""The rows of an export, made from an item and its results."""

from collections.abc import Mapping, Sequence
from typing import Any

from debate.records.items import Item, Row
from debate.records.result import Result
from debate.records.transcript import Turn
from debate.records.verdict import Verdict
from debate.store.overall import overall_label, overall_result
from debate.tasks.rules import SEVERITIES
from debate.tasks.task import Task

_ALWAYS_EXPORTED = {"speaker", "stance", "round", "text", "move", "answer", "probabilities"}
_ALWAYS_EXPORTED |= {"audience", "quotes", "declined", "label", "reason"}


_BY_RULE = {"status", "reason", "label", "probabilities", "explanation", "route"}


def gold_label(task: Task, row: Row) -> str | None:
    """The row's gold as one of the task's labels, or as it was spelled if it is none of them."""
    gold = task.with_own_gold(row).gold
    if gold is None:
        return None
    item = Item(id=row.id, options=row.options) if row.options else None
    return task.label_for(gold, item) or gold


def post_rows(
    policy: Task | None,
    tasks: Sequence[Task],
    row: Row,
    results: Mapping[str, Result],
    reviewed: Mapping[str, str | None],
) -> list[dict[str, Any]]:
    """Make an item's rows: one for each task, or a single one for a policy with `rules`."""
    if policy is None:
        return [export_row(t, row, results[t.name], reviewed.get(t.name)) for t in tasks]
    by_rule = {}
    for task in tasks:
        result = results[task.name]
        by_rule[task.name] = result.model_dump(include=_BY_RULE) | {
            "gold": gold_label(task, row),
            "reviewed_label": reviewed.get(task.name),
        }
    broken = [task for task in tasks if results[task.name].label == policy.flagged]
    severities = {task.severity for task in broken}
    fields = {
        "gold": overall_label(policy, (each["gold"] for each in by_rule.values()))
        or policy.label_for(row.gold or ""),
        "rules": [task.name for task in broken],
        "severity": next((each for each in reversed(SEVERITIES) if each in severities), None),
        "by_rule": by_rule,
    }
    by_people = (each["reviewed_label"] or each["label"] for each in by_rule.values())
    review = overall_label(policy, by_people) if any(reviewed.values()) else None
    whole = overall_result(policy, [results[task.name] for task in tasks])
    return [export_row(policy, row, whole, review, fields)]


def export_row(
    task: Task,
    row: Row,
    result: Result,
    reviewed: str | None = None,
    fields: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Make the row for one item under one task. `reviewed` is a person's label for it."""
    turns = result.turns if result.turns is not None or result.undebated else row.turns
    exported: dict[str, Any] = {
        "id": row.id,
        "task": task.name,
        "image": row.image,
        "text": row.text if result.text is None else result.text,
        "gold": gold_label(task, row),
        "status": result.status,
        "reason": result.reason,
        "label": result.label,
        "probabilities": result.probabilities,
        "explanation": result.explanation,
        "turns": None if turns is None else list(map(_exported, turns)),
        # Timings stay out, so that the same run always gives the same export.
        "usage": result.usage.model_dump(exclude={"seconds"}),
        "notes": list(result.notes),
    }
    exported |= fields or {}
    if row.more_images:
        exported["images"] = list(row.images)
    if result.label_given:
        exported["label_given"] = True
    own = {name: getattr(result, name) for name in ("doubt", "rationale", "score", "data")}
    if own := {name: value for name, value in own.items() if value not in (None, {})}:
        # Inputs often have columns of these names, and a reader must tell them apart.
        exported |= own | {"verdict_fields": list(own)}
    if reviewed is not None:
        exported["reviewed_label"] = reviewed
    if result.route or result.triage:
        exported["route"] = result.route
        exported["triage"] = result.triage and _exported(result.triage)
    if result.rounds:
        exported["rounds"] = {str(n): _exported(verdict) for n, verdict in result.rounds.items()}
    if row.options:
        exported["options"] = row.options
    gold = {"gold_references": list(row.references), "gold_targets": list(row.targets)}
    exported |= {name: value for name, value in gold.items() if value and name not in row.columns}
    for name, value in (row.columns | row.context | result.context).items():
        while name in exported:
            name = f"input_{name}"
        exported[name] = value
    return exported


def _exported(record: Turn | Verdict) -> dict[str, Any]:
    """A turn or a verdict as data. Rarely used fields are left out where they are empty."""
    fields = record.model_dump(mode="json").items()
    return {k: v for k, v in fields if k in _ALWAYS_EXPORTED or v not in (None, [], {})}
