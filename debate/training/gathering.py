"""Labelled rows from a run or a file, each with its stored debate."""

from pathlib import Path
from typing import Any

from debate.items import Row
from debate.reading.rows import InputOptions, Source, read_rows
from debate.reviews import reviewed_labels
from debate.runs import Run
from debate.task import Task

Data = Source | Run


def as_run(data: Data | None) -> Run | None:
    is_run = isinstance(data, Run) or (isinstance(data, str | Path) and Run.is_at(Path(data)))
    return Run(data) if is_run and isinstance(data, Run | str | Path) else None


def gather(data: Data, task: Task, options: InputOptions) -> list[Row]:
    if run := as_run(data):
        return run_rows_of(run, task)
    return [task.with_own_gold(row) for row in read_rows(data, options)]


def run_rows_of(run: Run, task: Task) -> list[Row]:
    """Its reviews come before its input's labels. Its verdicts are never taken for labels."""
    run = run.only(task.name) if len(run.tasks) > 1 else run
    reviewed, rows = reviewed_labels(run), []
    for row, result in run.records():
        stored: dict[str, Any] = {
            "gold": reviewed.get(row.id, row.gold),
            "text": row.text if result.text is None else result.text,
            "context": row.context | result.context,
        }
        if result.turns is not None and result.route != "triaged":
            verdict = result.probabilities or ({result.label: 1.0} if result.label else None)
            stored |= {"turns": result.turns, "probabilities": verdict}
        rows.append(row.model_copy(update=stored))
    return rows
