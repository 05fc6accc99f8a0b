"""Rows that bring results from elsewhere, to be judged again or explained."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from debate.agents.case import Case
from debate.config.resolved import Config
from debate.errors import ItemError
from debate.media.files import local_path
from debate.records.calls import Usage
from debate.records.items import Row
from debate.records.result import Result
from debate.store.export_rows import gold_label
from debate.store.run import Run
from debate.tasks.task import Task

GIVEN = "The label came with the input."


class BadRow(ItemError):
    """What a row brings from elsewhere can't be used, whatever the config."""


def earlier_result(row: Row, task: Task) -> Result | None:
    """Return what another run made of the row under a task, if the row comes from one."""
    if row.earlier and task.name not in row.earlier:
        raise BadRow(f"Its run has no debate on the task '{task.name}'.")
    return row.earlier.get(task.name)


def earlier_debate(row: Row, name: str, case: Case, config: Config) -> Result | None:
    """Return the finished debate that a row brings for a task, from a run or in its own columns."""
    if earlier := row.earlier.get(name):
        if earlier.turns is None:
            raise BadRow(f"Its run has no finished debate for it. {_why(earlier)}")
    elif row.turns is None:
        return None
    elif len(config.tasks) > 1 and not config.policy:
        raise BadRow("The row's `turns` can't be the debate of several tasks. Remove them.")
    elif config.policy:
        # Its probabilities are of the whole post, and say nothing of any one rule.
        usage = row.usage if name == config.tasks[0].name else None
        earlier = Result(turns=row.turns, debate_usage=usage or Usage())
    else:
        usage = row.usage or Usage()
        earlier = Result(turns=row.turns, probabilities=row.probabilities, debate_usage=usage)
    for turn in earlier.turns or ():
        if turn.stance is not None and turn.stance not in case.labels:
            raise BadRow(
                f"The row's turns argue '{turn.stance}', which the task '{case.task.name}' has no "
                "label for. Use the task that they were made for, or remove `turns`."
            )
    return earlier


def keep(earlier: Result, case: Case, result: Result) -> None:
    """Take over an earlier verdict as it stands."""
    if earlier.status in ("failed", "pending"):
        raise BadRow(f"It has no verdict. {_why(earlier)}")
    if earlier.label is not None and case.labels and earlier.label not in case.labels:
        raise ItemError(
            f"Its label '{earlier.label}' is not one of the task '{case.task.name}'. "
            "Name the right task with --set task=NAME."
        )
    own = {"text", "context", "precedents", "content", "version", "usage"}
    for name in Result.model_fields.keys() - own:
        setattr(result, name, getattr(earlier, name))
    case.ledger.usage += earlier.usage
    for note in earlier.notes:
        case.note(note)


def _why(unfinished: Result) -> str:
    return unfinished.reason or "It is pending."


def stored_results(run: Run, tasks: Sequence[Task]) -> Iterator[Row]:
    """A run's rows, each with its results for some tasks and what its enrichers added."""
    renamed = {tasks[0].name: run.task.name} if len(run.tasks) == 1 else {}
    for row, results in run.all_records():
        earlier = {task.name: results[renamed.get(task.name, task.name)] for task in tasks}
        yield _enriched(run, row, results).with_earlier(earlier)


def stored_debates(run: Run) -> Iterator[Row]:
    """A run's rows, each with its debate, its verdict and what its enrichers added."""
    if len(run.tasks) > 1 or run.policy:
        yield from stored_results(run, run.tasks)
        return
    for row, result in run.records():
        results = {run.task.name: result}
        if result.turns is not None:
            debate: dict[str, Any] = {"turns": result.turns, "probabilities": result.probabilities}
            debate["usage"] = result.debate_usage
            yield _enriched(run, row, results).model_copy(update=debate)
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
