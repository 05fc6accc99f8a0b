"""Which component of a config to train, and with what options."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from debate.components.base import paths_from
from debate.components.registry import build, lookup, registered
from debate.config.defaults import default_config
from debate.config.loader import build_config
from debate.errors import UsageError, suggest
from debate.store.run import Run
from debate.tasks.loader import load_tasks
from debate.tasks.task import Task
from debate.training.trainable import Trainable

DEFAULT = "probe"
KINDS = ("judges", "debaters")


def choose(
    data: Mapping[str, Any], what: str | None, category: str | None = None
) -> tuple[str, dict[str, Any]]:
    """The kind and config entry of `what`, or else of the first component that can learn."""
    for kind, entry in _entries(data, category):
        if is_trainable(kind, entry) and what in (None, entry["name"]):
            return kind, entry
    entry = {"name": what or DEFAULT}
    for kind in KINDS:
        if is_trainable(kind, entry):
            return kind, entry
    known = [n for kind in KINDS for n in registered(kind) if is_trainable(kind, {"name": n})]
    raise UsageError(f"There is nothing named '{what}' to train. {suggest(entry['name'], known)}")


def chosen_task(given: Any, folder: Path, run: Run | None, category: str | None) -> Task:
    """Return the config's task, or else the run's. Of several, `category` names one."""
    if given is None and run is not None:
        tasks = run.tasks
    else:
        loaded = load_tasks(given or default_config()["task"], folder)
        tasks = tuple(category for task in loaded for category in task.categories())
    chosen = tuple(task for task in tasks if category in (None, task.name))
    if len(chosen) != 1:
        names = ", ".join(task.name for task in tasks)
        raise UsageError(f"Train one category at a time. Give --category one of: {names}.")
    return chosen[0]


def is_trainable(kind: str, entry: Mapping[str, Any]) -> bool:
    name = entry.get("name")
    target = lookup(kind, name) if isinstance(name, str) and name in registered(kind) else name
    return isinstance(target, type) and issubclass(target, Trainable)


def untrained(
    kind: str, entry: dict[str, Any], data: Mapping[str, Any], folder: Path, ranked_by: Any
) -> Trainable:
    """The component without its checkpoint. Its ranker is by default the judge of its debates."""
    with paths_from(folder):
        entry = entry | {"checkpoint": None}
        component: Trainable = build(kind, entry)
        if component.needs_verdicts and getattr(component, "ranker", None) is None:
            if not (isinstance(ranked_by, dict) and ranked_by.get("name") == "llm"):
                models = {key: data[key] for key in data.keys() & {"backends", "debaters"}}
                ranked_by = build_config(models, folder, judge_only=True).judge
            component = build(kind, entry | {"ranker": ranked_by})
        return component


def as_entry(entry: Any) -> dict[str, Any]:
    return dict(entry) if isinstance(entry, Mapping) else {"name": entry}


def _entries(data: Mapping[str, Any], category: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "judges", as_entry(data.get("judge"))
    yield "debaters", as_entry(data.get("explainer"))
    triage = data.get("triage")
    for entry in map(as_entry, triage if isinstance(triage, list | tuple) else [triage]):
        if category is None or entry.get("task") in (None, category):
            yield "judges", as_entry(entry.get("judge"))
