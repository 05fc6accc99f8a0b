"""Adding and withdrawing a person's review of an item."""

import json
from datetime import UTC, datetime
from pathlib import Path

from debate.errors import UsageError, suggest
from debate.records.items import Item, Row
from debate.store.database import annotating
from debate.store.reviews import IMAGE_SHA256, Review, reviewed_content
from debate.store.run import Run
from debate.tasks.task import Task
from debate.util.text import valid_unicode

MAX_COMMENT_CHARACTERS = 5000
MAX_NAME_CHARACTERS = 100
MAX_LABEL_CHARACTERS = 1000


def add_review(
    run: Run | str | Path,
    id: str,
    label: str | None = None,
    *,
    comment: str = "",
    reviewer: str = "",
    content: str | None = None,
) -> Review:
    """Store a label, a comment or both. `run.only(name)` picks a category.

    `content` is the `reviewed_content` that the reviewer saw. It refuses an item that has changed.
    """
    run = Run(run)
    task, comment, reviewer = run.task, valid_unicode(comment).strip(), valid_unicode(reviewer)
    if label is None and not comment:
        raise UsageError("A review needs a label or a comment.")
    check_length("comment", comment, MAX_COMMENT_CHARACTERS)
    check_length("name", reviewer, MAX_NAME_CHARACTERS)
    with annotating(run.path) as database:
        found = database.execute(f"SELECT row, {IMAGE_SHA256} FROM items WHERE id = ?", [id])
        if not found:
            raise UsageError(f"{run.path} has no item '{id}'. Check the id.")
        row = Row.model_validate_json(found[0][0])
        now = reviewed_content(task, row, found[0][1])
        if content not in (None, now):
            raise UsageError(f"The item '{id}' has changed since you opened it. Look at it again.")
        said = {
            "label": None if label is None else checked_label(task, row, label),
            "comment": comment,
            "reviewer": reviewer.strip(),
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "verdict": database.value(
                "SELECT json_extract(result, '$.label') FROM results WHERE item = ? AND task = ?",
                [id, task.name],
            ),
        }
        number = database.value(
            "INSERT INTO reviews VALUES (NULL, ?, ?, ?, false, ?) RETURNING number",
            [id, task.name, now, json.dumps(said)],
        )
    return Review(number=number, id=id, task=task.name, current=True, **said)


def withdraw_review(run: Run | str | Path, number: int) -> None:
    """Take a review back, so that the one before it counts again."""
    with annotating(Run(run).path) as database:
        # It moves to the end, where those who follow the run will see it.
        if not database.value(
            "UPDATE reviews SET withdrawn = true, number = (SELECT max(number) + 1 FROM reviews) "
            "WHERE number = ? AND NOT withdrawn RETURNING number",
            [number],
        ):
            raise UsageError(f"There is no review {number}. It may have been withdrawn already.")


def checked_label(task: Task, row: Row, spelling: str) -> str:
    """The label that a person means, or an error that lists the choices."""
    check_length("label", spelling, MAX_LABEL_CHARACTERS)
    item = Item(id=row.id, options=row.options)
    if label := task.label_for(valid_unicode(spelling).strip(), item):
        return label
    raise UsageError(
        f"'{spelling}' is not a label of '{task.name}'. {suggest(spelling, task.spellings(item))}"
    )


def check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise UsageError(f"The {what} is over the limit of {limit:,} characters. Shorten it.")
