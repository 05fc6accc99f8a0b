"""What people decided about a run's items, kept apart from the model's verdicts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import BaseModel

from debate.errors import ItemError
from debate.records.calls import digest
from debate.records.images import Image
from debate.records.items import Row
from debate.store.database import Database
from debate.tasks.task import Task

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
