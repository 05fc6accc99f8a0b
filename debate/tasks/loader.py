"""Tasks from config: by name, from a file, or as a mapping that may extend another."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from debate.components.registry import lookup, registered
from debate.errors import UsageError
from debate.tasks.task import Task, as_list
from debate.util.decoding import read_text
from debate.util.yaml_files import read_yaml, validate

MAX_EXTENDS = 16
MAX_TASKS = 100
# Only beside the task, so that a stranger's task file can't send other files to a model.
_POLICY_FILE = re.compile(r"(?:[\w-]+/)*[\w-]+\.(?:txt|md)")


def load_task(task: "Task | str | Path | Mapping[str, Any]", folder: Path = Path()) -> Task:
    """A task from a built-in name, a file, or a mapping. Paths are relative to `folder`."""
    if isinstance(task, Task):
        return task
    data = _task_data(task, folder, MAX_EXTENDS)
    for key in map(str, as_list(data.pop("requires", None))):
        if not (data.get(key) or (key == "policy" and data.get("rules"))):
            example = f"task: {{extends: {data.get('name')}, {key}: ...}}"
            raise UsageError(f"This task needs your own '{key}'. Write: {example}")
    return validate(Task, data, "task")


def load_tasks(given: Any, folder: Path = Path()) -> tuple[Task, ...]:
    """One task, or a list with one for each category of a policy."""
    entries = as_list(given)
    if not 1 <= len(entries) <= MAX_TASKS:
        raise UsageError(f"`task` must list from 1 to {MAX_TASKS} categories.")
    if len(entries) == 1:
        return (load_task(entries[0], folder),)
    tasks: dict[str, Task] = {}
    for number, entry in enumerate(entries):
        try:
            task = load_task(entry, folder)
        except UsageError as error:
            raise UsageError(f"task.{number}: {error}") from None
        if task.name in tasks:
            raise UsageError(f"Two tasks are named '{task.name}'. Give each its own `name`.")
        if not isinstance(task.labels, dict):
            raise UsageError(f"task.{number}: a category must list its labels.")
        # One label column can't answer several questions.
        tasks[task.name] = task.model_copy(update={"gold": task.gold or task.name})
    return tuple(tasks.values())


def _task_data(task: object, folder: Path, depth: int) -> dict[str, Any]:
    if depth == 0:
        raise UsageError(f"Tasks extend each other in a circle, or over {MAX_EXTENDS} deep.")
    if isinstance(task, Mapping):
        data = dict(task)
    elif not isinstance(task, str | Path):
        raise UsageError("task must be a built-in name, the path of a task file, or a mapping.")
    else:
        is_name = task in registered("tasks") or not (
            Path(task).suffix or (folder / task).is_file()
        )
        path = lookup("tasks", str(task)) if is_name else folder / Path(task).expanduser()
        data, folder = {"name": path.stem} | read_yaml(path), path.parent
    if isinstance(policy := data.get("policy"), str) and _POLICY_FILE.fullmatch(policy):
        data["policy"] = read_text(folder / policy).strip()
    if "extends" not in data:
        return data
    base = _task_data(data.pop("extends"), folder, depth - 1)
    if data.keys() - {"name", "enrichers", "columns", "threshold", "gold"}:
        # They were validated for the other task's question and prompts.
        base.pop("judge_presets", None)
    if data.keys() & {"labels", "scale"}:
        base = {k: v for k, v in base.items() if k not in ("labels", "scale", "pairwise")}
        if not _has_label(data.get("labels"), base.get("flagged")):
            base.pop("flagged", None)
    if isinstance(data.get("templates"), dict):
        data["templates"] = base.get("templates", {}) | data["templates"]
    return base | data


def _has_label(labels: Any, label: object) -> bool:
    return any(e == label or (isinstance(e, Mapping) and label in list(e)) for e in as_list(labels))
