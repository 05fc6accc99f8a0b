"""Debates that are kept apart from their input, and joined to it by id."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from debate.errors import UsageError
from debate.evaluation.systems.entries import match_ids, usable_rows
from debate.inputs.rows import InputOptions, Source, read_rows
from debate.records.items import Row
from debate.records.verdict import Verdict
from debate.store.run import Run, as_run, reviewed_labels
from debate.tasks.task import Task


def read_debates(sources: Iterable[Run | str | Path], task: Task) -> dict[str, Row]:
    """Each source is a run, a file of rows with `id` and `turns`, or a folder of JSONL files."""
    found: dict[str, Row] = {}
    for source in sources:
        debates = [row for row in _rows(source, task) if row.turns is not None]
        if not debates:
            raise UsageError(
                f"{source} holds no debates. Give a finished run, or rows with `id` and "
                "`turns`, as `debate export` writes them."
            )
        for debate in debates:
            is_wanted = debate.task in (None, task.name)
            if is_wanted and found.setdefault(debate.id, debate).turns != debate.turns:
                raise UsageError(f"The id '{debate.id}' has two different debates. Remove one.")
    return found


def with_debates(rows: list[Row], debates: dict[str, Row]) -> list[Row]:
    partners = match_ids((row.id for row in rows), debates)
    return [
        row.model_copy(update={"turns": debate.turns, "probabilities": debate.probabilities})
        if row.id in partners and (debate := debates[partners[row.id]])
        else row
        for row in rows
    ]


def _rows(source: Run | str | Path, task: Task) -> Iterator[Row]:
    if run := as_run(source):
        yield from run_rows_of(run, task)
    elif not isinstance(source, Run):
        path = Path(source)
        for file in sorted(path.glob("[!.]*.jsonl*")) if path.is_dir() else [path]:
            for row in usable_rows(file, ("turns", "probabilities")):
                yield row.model_copy(update={"task": row.task or row.value("task")})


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
