"""Debates that are kept apart from their input, and joined to it by id."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from debate.errors import UsageError
from debate.evaluation.entries import match_ids, usable_rows
from debate.items import Row
from debate.runs import Run, as_run
from debate.task import Task
from debate.training.gathering import run_rows_of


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
