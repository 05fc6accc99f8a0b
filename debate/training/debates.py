"""Debates that are kept apart from their input, and joined to it by id."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from debate.errors import UsageError
from debate.evaluation.systems.content import Content
from debate.evaluation.systems.entries import shared_ids, usable_rows
from debate.inputs.rows import InputOptions, Source, read_rows
from debate.media.files import local_path
from debate.records.items import Row
from debate.records.verdict import Verdict
from debate.store.run import Run, as_run
from debate.tasks.task import Task


def read_debates(sources: Iterable[Run | str | Path], task: Task) -> dict[str, Row]:
    """Read debates by id from runs, files of rows with `turns`, and folders of JSONL files."""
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
    own, known = ({row.id: Content.of(row) for row in side} for side in (rows, debates.values()))
    partners = shared_ids(own, known)
    return [
        row.model_copy(update={"turns": debate.turns, "probabilities": debate.probabilities})
        if (debate := debates.get(partners[row.id]))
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
    """Read a run's rows with their labels and debates. A verdict is never taken for a label."""
    run = run.only(task.name) if len(run.tasks) > 1 else run
    rows = []
    for row, result in run.labelled_records():
        row = row.enriched(result).with_images(local_path(run.path, name) for name in row.images)
        if result.turns is not None:
            verdict = Verdict(label=result.label, probabilities=result.probabilities)
            debate = {"turns": result.turns, "probabilities": verdict.preference}
            row = row.model_copy(update=debate)
        rows.append(row)
    return rows
