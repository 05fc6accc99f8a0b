"""Rows that bring results from elsewhere, to be judged again or explained."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from debate.agents import Judge
from debate.case import Case
from debate.errors import ItemError
from debate.items import Row
from debate.runs import Run
from debate.task import Task
from debate.transcript import Result, Transcript, Verdict


class RowWithResults(Row):
    """A row, and what an earlier run made of it. One that has any results is never debated."""

    earlier: dict[str, Result] = {}
    """By the name of the task."""

    @classmethod
    def of(cls, row: Row, earlier: dict[str, Result]) -> Self:
        return cls.model_validate(vars(row) | {"turns": None, "earlier": earlier})


class NoJudge(Judge):
    """Stands in for the judge where earlier verdicts are kept as they are."""

    stored_name: ClassVar[str] = "debate.earlier:NoJudge"

    async def decide(self, case: Case, transcript: Transcript) -> Verdict:
        raise ItemError("The row has no verdict to explain.")


def earlier_result(row: Row, task: Task) -> Result | None:
    if not (isinstance(row, RowWithResults) and row.earlier):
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


def stored_results(run: Run, tasks: Sequence[Task]) -> Iterator[RowWithResults]:
    """A run's rows, each with its results for some tasks and what its enrichers added."""
    renamed = {tasks[0].name: run.task.name} if len(run.tasks) == 1 else {}
    for row, results in run.all_records():
        earlier = {task.name: results[renamed.get(task.name, task.name)] for task in tasks}
        yield RowWithResults.of(_enriched(run, row, results), earlier)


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
            yield RowWithResults.of(_enriched(run, row, results), results)
        elif row.turns is None:
            why = result.reason or "It is pending."
            problem = f"{run.path} has no finished debate for it. {why}"
            yield row.model_copy(update={"problem": problem})
        else:
            yield row


def _enriched(run: Run, row: Row, results: dict[str, Result]) -> Row:
    for result in results.values():
        row = row.enriched(result)
    if not row.image or Path(row.image).is_file():
        return row
    problem = (
        f"There is no image at {row.image}. If it has moved, repeat the `debate run` that "
        f"made {run.path}, which then makes no new call."
    )
    return row.model_copy(update={"problem": problem})
