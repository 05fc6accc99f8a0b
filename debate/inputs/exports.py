"""Reading an export back."""

import json
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from debate.components.registry import registered
from debate.errors import ItemError
from debate.inputs.values import as_text, checked, plain
from debate.records.calls import Usage
from debate.records.result import Result, Status
from debate.records.verdict import Verdict
from debate.store.export import FORMULA_STARTS

_STATUSES = get_args(Status)
_SURE_MARKS = {"gold", "probabilities", "turns", "usage"}
_MARKS = _SURE_MARKS | {"task", "explanation"}
_OWN_COLUMNS = {"id", "image", "text", "options", "status", "reason", "label", "notes", "rounds"}
_OWN_COLUMNS |= _MARKS | {
    "route",
    "triage",
    "reviewed_label",
    "label_given",
    "verdict_fields",
}
_VERDICT_FIELDS = ("doubt", "rationale", "score", "data")
"""An input may have columns of these names too. A row's `verdict_fields` lists the run's own."""
_PLAIN_TEXT = _OWN_COLUMNS | {"caption", "rationale"}
_USAGE = TypeAdapter(Usage)
_ROUNDS = TypeAdapter(dict[int, Verdict])
_VERDICT = TypeAdapter(Verdict)
_NOTES = TypeAdapter(tuple[str, ...])


class _RuleResult(BaseModel):
    status: Status
    reason: str | None = None
    label: str | None = None
    probabilities: dict[str, float] | None = None
    explanation: str | None = None
    gold: str | None = None


_BY_RULE = TypeAdapter(dict[str, _RuleResult])


def is_export(record: Mapping[str, Any]) -> bool:
    """Whether a run wrote this row, even if some of its columns have since been removed."""
    status = record.get("status")
    if not (isinstance(status, str) and status in _STATUSES and "label" in record):
        return False
    # People's own sheets have a `task` and a `pending` too, but an export labels only the decided.
    if status == "decided":
        return not _MARKS.isdisjoint(record)
    if not _SURE_MARKS.isdisjoint(record):
        return True
    return not record["label"] and record.get("task") in list(registered("tasks"))


def as_exported(names: list[str]) -> list[str]:
    """An export whose headers were retyped must not have its verdicts taken for gold."""
    lower = [name.lower() for name in names]
    if not {"status", "label", "gold"} <= set(lower) or {"status", "label", "gold"} <= set(names):
        return names
    pairs = zip(names, lower, strict=True)
    return [low if low in _OWN_COLUMNS and lower.count(low) == 1 else name for name, low in pairs]


def from_cells(record: Mapping[str, Any]) -> dict[str, Any]:
    """Undo what export does to put values in a spreadsheet."""
    return {
        _unescaped(name): _value(cell, name not in _PLAIN_TEXT)
        for name, cell in record.items()
        if cell != ""
    }


def _unescaped(cell: str) -> str:
    escaped = cell.startswith("'") and cell[1:].lstrip(" ").startswith(FORMULA_STARTS)
    return cell[1:] if escaped else cell


def _value(cell: Any, may_be_json: bool) -> Any:
    if not isinstance(cell, str):
        return cell
    if may_be_json and cell.startswith(("[", "{")):
        try:
            value = json.loads(cell)
        except (ValueError, RecursionError):
            return cell
        return value if json.dumps(value, ensure_ascii=False) == cell else cell
    return _unescaped(cell)


def passed_through(record: Mapping[str, Any]) -> dict[str, Any]:
    """The input's other columns, under the names that they had before export made room."""
    columns, own = {}, _OWN_COLUMNS.union(_verdict_fields(record))
    if lists_pictures(record):
        own.add("images")
    if by_rule := _by_rule(record):
        own |= {"rules", "severity", "by_rule"}
    for name, value in record.items():
        if name not in own and name != "caption":
            before = name.removeprefix("input_")
            columns[plain(before if before in own else name)] = plain(value)
    # A rule's gold may have come from the input's label, which an export doesn't keep.
    return columns | {rule: each.gold for rule, each in by_rule.items() if each.gold}


def results_by_rule(record: Mapping[str, Any], whole: Result) -> dict[str, Result]:
    """Each rule's result, where the row is a post under a policy with `rules`."""
    return {
        rule: whole.model_copy(update=each.model_dump(exclude={"gold"}))
        for rule, each in _by_rule(record).items()
    }


def _by_rule(record: Mapping[str, Any]) -> dict[str, _RuleResult]:
    if "by_rule" not in record or not isinstance(record.get("rules"), list):
        return {}
    return checked("by_rule", record["by_rule"], _BY_RULE) or {}


def lists_pictures(record: Mapping[str, Any]) -> bool:
    """Whether its `images` is the run's own list, and not a column of the run's input."""
    images = plain(record.get("images"))
    return isinstance(images, list) and images[:1] == [record.get("image")]


def _verdict_fields(record: Mapping[str, Any]) -> list[str]:
    listed = checked("verdict_fields", record.get("verdict_fields"), _NOTES) or ()
    return [name for name in _VERDICT_FIELDS if name in listed]


def read_verdict(record: Mapping[str, Any], fields: Mapping[str, Any]) -> Result:
    """The row's result. `fields` holds its checked turns and probabilities."""
    decided = record["status"] == "decided"
    label = as_text(record.get("label"))
    if decided and not label:
        raise ItemError("The row is decided, but has no label. Export its run again.")
    given = {name: record.get(name) for name in _verdict_fields(record)}
    verdict = checked("verdict_fields", given or None, _VERDICT)
    return Result(
        **{name: getattr(verdict, name) for name in given},
        status=record["status"],
        reason=as_text(record.get("reason")) or None,
        label_given=as_text(record.get("label_given")).lower() == "true",
        label=label if decided else None,
        probabilities=fields.get("probabilities"),
        explanation=as_text(record.get("explanation")) or None,
        turns=fields.get("turns"),
        rounds=checked("rounds", record.get("rounds"), _ROUNDS) or {},
        notes=checked("notes", record.get("notes"), _NOTES) or (),
        usage=checked("usage", record.get("usage"), _USAGE) or Usage(),
    )
