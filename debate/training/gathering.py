"""Labelled rows from a run or a file, each with its stored debate."""

from typing import Any

from debate.items import Row
from debate.reading.rows import InputOptions, Source, read_rows
from debate.reviews import reviewed_labels
from debate.runs import Run, as_run
from debate.task import Task
from debate.transcript import Verdict

Data = Source | Run


def gather(data: Data, task: Task, options: InputOptions) -> list[Row]:
    if run := as_run(data):
        return run_rows_of(run, task)
    return [task.with_own_gold(row) for row in read_rows(data, options)]


def run_rows_of(run: Run, task: Task) -> list[Row]:
    """Its reviews come before its input's labels. Its verdicts are never taken for labels."""
    run = run.only(task.name) if len(run.tasks) > 1 else run
    reviewed, rows = reviewed_labels(run), []
    for row, result in run.records():
        stored: dict[str, Any] = {"gold": reviewed.get(row.id, row.gold)}
        if result.turns is not None:
            verdict = Verdict(label=result.label, probabilities=result.probabilities)
            stored |= {"turns": result.turns, "probabilities": verdict.preference}
        rows.append(row.enriched(result).model_copy(update=stored))
    return rows
