"""The rows of an export, made from an item and its results."""

from typing import Any

from debate.records.items import Item, Row
from debate.records.result import Result
from debate.records.transcript import Turn
from debate.records.verdict import Verdict
from debate.tasks.task import Task

_ALWAYS_EXPORTED = {"speaker", "stance", "round", "text", "move", "answer", "probabilities"}
_ALWAYS_EXPORTED |= {"audience", "quotes", "declined", "label", "reason"}


def gold_label(task: Task, row: Row) -> str | None:
    """The row's gold as one of the task's labels, or as it was spelled if it is none of them."""
    gold = task.with_own_gold(row).gold
    if gold is None:
        return None
    item = Item(id=row.id, options=row.options) if row.options else None
    return task.label_for(gold, item) or gold


def export_row(task: Task, row: Row, result: Result, reviewed: str | None = None) -> dict[str, Any]:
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
