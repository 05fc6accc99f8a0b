"""What people decided about a run's items, kept apart from the model's verdicts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from debate.calls import digest
from debate.database import Database, annotating, reading
from debate.errors import ItemError, UsageError, suggest
from debate.images import Image
from debate.items import Item, Row
from debate.runs import Run
from debate.task import Task
from debate.text import valid_unicode

MAX_COMMENT_CHARACTERS = 5000
MAX_NAME_CHARACTERS = 100
MAX_LABEL_CHARACTERS = 1000

IMAGE_SHA256 = "(SELECT max(image_sha256) FROM results WHERE results.item = items.id)"
"""SQL for the hash of the image that a row of `items` was judged with."""


class Review(BaseModel):
    """One person's label for an item, their comment on it, or both."""

    number: int
    id: str
    task: str
    label: str | None
    comment: str
    reviewer: str
    time: str
    """UTC, in ISO 8601."""
    verdict: str | None
    """The model's label at that time."""
    current: bool
    """False once the item's text or image has changed."""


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


def read_reviews(run: Run | str | Path) -> list[Review]:
    """Every review for the run's task, oldest first."""
    run = Run(run)
    with reading(run.path) as database:
        return [review for _, review in select_reviews(database, run.task)]


def reviewed_labels(run: Run | str | Path) -> dict[str, str]:
    """Each reviewed item's id, with the label of its latest review that is still current."""
    return {r.id: r.label for r in read_reviews(run) if r.current and r.label is not None}


def select_reviews(
    database: Database, task: Task, condition: str = "true", parameters: Sequence[object] = ()
) -> Iterator[tuple[Row | None, Review]]:
    """Reviews with their rows, oldest first. The row is None if it has left the run."""
    for number, id, content, said, stored, sha256 in database.stream(
        f"SELECT number, item, content, review, row, {IMAGE_SHA256} FROM reviews "
        f"LEFT JOIN items ON id = item WHERE task = ? AND NOT withdrawn AND {condition} "
        "ORDER BY number",
        [task.name, *parameters],
    ):
        row = Row.model_validate_json(stored) if stored else None
        current = row is not None and content == reviewed_content(task, row, sha256)
        yield row, Review(number=number, id=id, task=task.name, current=current, **json.loads(said))


def reviewed_content(task: Task, row: Row, image_sha256: str | None) -> str:
    """What a review is about. Moving the image or correcting the gold label leaves it as it is."""
    if row.image and not image_sha256:
        with suppress(ItemError):
            image_sha256 = Image.from_path(row.image).sha256
    return digest([row.text, image_sha256, row.context, row.options, row.values(task.columns)])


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
