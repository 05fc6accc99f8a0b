"""Comparing what a run was made with against what a rerun brings."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from debate.components.code_identity import SOURCE, TOOLKIT
from debate.components.registry import registered
from debate.util.yaml_files import read_yaml

VALIDATION_SCORES = "triage's validation data"
MODEL = "the model behind '{}'"

# Each option whose default has changed since format 1, with the old default and the new.
_CHANGED_DEFAULTS: dict[str, tuple[Any, Any]] = {"*.calibrate": (True, "auto")}
# What format 1 stored where a run had no judge.
_NO_JUDGE = ("debate.earlier:NoJudge", "debate.evaluation.sweep_training:_Abstainer")
_SHIPPED_WITH_TASKS = ("templates", "judge_presets", "enrichers")
_ABSENT: Any = object()

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class _Change:
    path: Keys
    old: Any
    new: Any

    def __str__(self) -> str:
        name = ".".join(map(str, self.path))
        old, new = (None if value is _ABSENT else value for value in (self.old, self.new))
        if self.path[-1] == "base_url":
            mend = f"--set {name.removesuffix('base_url')}moved_from={old or 'default'}"
            return f"{name} has changed (if the same model has only moved, add {mend})"
        if not name.startswith((SOURCE, VALIDATION_SCORES)):
            values = f"was {json.dumps(old)} and is now {json.dumps(new)}"
            return f"{name} {values if len(values) < 80 else 'has changed'}"
        if old and new:
            return f"{name} has changed"
        return f"{name} is {'no longer' if old else 'newly'} in use"


def is_upgrade(stored: dict[str, Any], identity: dict[str, Any]) -> bool:
    """Whether the toolkit's own code has changed between two identities."""
    return bool(stored[TOOLKIT] != identity[TOOLKIT])


def changes(stored: dict[str, Any], identity: dict[str, Any]) -> list[str]:
    """What the user has changed, in words. What an upgrade has changed is left out."""
    if (stored.get("judge") or {}).get("name") in _NO_JUDGE:
        stored = stored | {"judge": None}
    if stored.get("debaters") and not identity["debaters"]:
        # Format 1 recorded the debaters of a `direct` run and their backends, though none spoke.
        used = {
            name: each for name, each in stored["backends"].items() if name in identity["backends"]
        }
        unused = {MODEL.format(name) for name in stored["backends"].keys() - used.keys()}
        stored = {key: value for key, value in stored.items() if key not in unused} | {
            "debaters": [],
            "backends": used,
        }
    found = _changes(stored, json.loads(json.dumps(identity)), ())
    upgraded = is_upgrade(stored, identity)
    return [str(change) for change in found if not (upgraded and _came_with_upgrade(change))]


def _changes(old: Any, new: Any, path: Keys) -> Iterator[_Change]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("name") != new.get("name"):
            old, new = {"name": old.get("name")}, {"name": new.get("name")}
        for key in old | new:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), (*path, key))
    elif old != new:
        yield _Change(path, old, new)


def _came_with_upgrade(change: _Change) -> bool:
    """A new option is in an identity only once it is set, so its arrival is the user's doing."""
    section, *inner = change.path
    if section in (TOOLKIT, VALIDATION_SCORES):
        return True
    if section == "enrichers" and not inner and not change.old:
        # A task or a command that has come to read the lettering of pictures.
        return [each["name"] for each in change.new] in (["ocr"], ["lettering"])
    if section == "task" and (field := next((s for s in inner if isinstance(s, str)), None)):
        within = tuple(inner[inner.index(field) :])
        return field in _SHIPPED_WITH_TASKS and _is_shipped(within, change.new)
    name = ".".join(map(str, change.path))
    defaults = (pair for pattern, pair in _CHANGED_DEFAULTS.items() if fnmatchcase(name, pattern))
    return (change.old, change.new) in defaults


def _is_shipped(path: Keys, value: Any) -> bool:
    """Whether an installed task has this value here, or leaves it to the default."""
    for file in registered("tasks").values():
        found: Any = read_yaml(file)
        try:
            for step in path:
                found = found[step]
        except (LookupError, TypeError):
            found = _ABSENT
        if found == value:
            return True
    return False
