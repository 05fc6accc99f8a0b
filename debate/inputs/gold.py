"""Finding the gold labels that a task can't score, before any call is paid for."""

from collections.abc import Iterable, Iterator, Sequence

from debate.errors import UsageError, first_few
from debate.records.items import Item, Row
from debate.tasks.task import Task


def gold_remarks(tasks: Sequence[Task], rows: Iterable[Row]) -> Iterator[str]:
    """A remark for each task that can't score some rows' gold."""
    unknown: dict[str, list[str]] = {task.name: [] for task in tasks}
    for row in rows:
        for task in tasks:
            if (gold := unknown_gold(task, row)) is not None:
                unknown[task.name].append(gold)
    return (unknown_gold_remark(task, unknown[task.name]) for task in tasks if unknown[task.name])


def unknown_gold(task: Task, row: Row) -> str | None:
    """The row's gold, if it has one that the task can't score."""
    gold = None if row.problem else task.with_own_gold(row).gold
    if gold is None:
        return None
    item = Item(id=row.id, options=row.options) if row.options else None
    return gold if task.label_for(gold, item) is None else None


def unknown_gold_remark(task: Task, unknown: Sequence[str]) -> str:
    return f"{unknown_gold_error(task, unknown)} Until then, scores leave them out."


def unknown_gold_error(task: Task, unknown: Sequence[str]) -> UsageError:
    if task.labels == "open":
        remedy = "Correct the file, or use a task that compares such answers, such as `math`."
    else:
        labels = ", ".join(task.spellings()) or "each item's options"
        remedy = f"Its labels are: {labels}. Correct the file, or list the spelling in a task file."
    return UsageError(
        f"The task '{task.name}' can't score the gold of {len(unknown):,} items "
        f"({first_few(unknown)}). {remedy}"
    )
