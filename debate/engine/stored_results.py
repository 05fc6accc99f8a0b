"""Rows that bring results from elsewhere, to be judged again or explained."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from debate.errors import ItemError
from debate.media.files import local_path
from debate.records.items import Row
from debate.records.result import Result
from debate.store.run import Run, gold_label
from debate.tasks.task import Task


def earlier_result(row: Row, task: Task) -> Result | None:
    if not row.earlier:
        return None
    if task.name not in row.earlier:
        raise ItemError(f"Its run has no debate on the task '{task.name}'.")
    return row.earlier[task.name]


def debate_in(result: Result) -> dict[str, Any]:
    """A finished debate, as the fields of a row that brings it."""
    return {
        "turns": result.turns,
        "probabilities": result.probabilities,
        "usage": result.debate_usage,
    }


def stored_results(run: Run, tasks: Sequence[Task]) -> Iterator[Row]:
    """A run's rows, each with its results for some tasks and what its enrichers added."""
    renamed = {tasks[0].name: run.task.name} if len(run.tasks) == 1 else {}
    for row, results in run.all_records():
        earlier = {task.name: results[renamed.get(task.name, task.name)] for task in tasks}
        yield _enriched(run, row, results).with_earlier(earlier)


def stored_debates(run: Run) -> Iterator[Row]:
    """A run's rows, each with its debate, its verdict and what its enrichers added."""
    if len(run.tasks) > 1:
        yield from stored_results(run, run.tasks)
        return
    for row, result in run.records():
        results = {run.task.name: result}
        if result.turns is not None:
            yield _enriched(run, row, results).model_copy(update=debate_in(result))
        elif result.undebated:
            yield _enriched(run, row, results).with_earlier(results)
        elif row.turns is None:
            why = result.reason or "It is pending."
            problem = f"{run.path} has no finished debate for it. {why}"
            yield row.model_copy(update={"problem": problem})
        else:
            yield row


def _enriched(run: Run, row: Row, results: dict[str, Result]) -> Row:
    for result in results.values():
        row = row.enriched(result)
    row = row.with_images(local_path(run.path, name) for name in row.images)
    gone = next((path for path in row.images if not Path(path).is_file()), None)
    if gone is None:
        return row
    problem = (
        f"There is no image at {gone}. If it has moved, repeat the `debate run` that "
        f"made {run.path}, which then makes no new call."
    )
    return row.model_copy(update={"problem": problem})


GIVEN = "The label came with the input."


def labelled_rows(rows: Iterable[Row], tasks: Sequence[Task]) -> Iterator[Row]:
    """Rows of input as decided: by an export's verdict, by their label, or else as flagged."""
    for row in rows:
        earlier = {task.name: _given(row, task, alone=len(tasks) == 1) for task in tasks}
        yield row.with_earlier(earlier)


def _given(row: Row, task: Task, *, alone: bool) -> Result:
    if row.verdict is not None and (alone or row.task == task.name):
        return row.verdict
    label = gold_label(task, row) or (task.flagged if alone else None)
    if label is None:
        return Result(status="failed", reason=f"The row has no label for '{task.name}'.")
    return Result(status="decided", label=label, reason=GIVEN, label_given=True, turns=row.turns)
