"""What people decided about a run's items, kept apart from the model's verdicts.

The table `reviews` only grows. Withdrawing or restoring a review adds a row that names it.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from debate.records.calls import digest
from debate.records.items import Row
from debate.store.content import JUDGED_MEDIA, media_digest
from debate.store.database import Database
from debate.store.study import erase_from_study
from debate.tasks.task import Task

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL for being in a list, which is given as one JSON parameter."""


class Review(BaseModel):
    """One person's label for an item, their comment on it, or both.

    A run's history also holds the acts that withdraw and restore reviews, in this same form.
    """

    number: int
    id: str
    task: str
    label: str | None = None
    comment: str = ""
    reviewer: str
    time: str
    """UTC, in ISO 8601."""
    verdict: str | None = None
    """The model's label at that time."""
    current: bool = False
    """Whether it counts. It doesn't once it is withdrawn, or the item's content has changed."""
    act: Literal["review", "withdrawal", "restoration"] = "review"
    target: int | None = None
    """The number of the review that a withdrawal or a restoration is of."""
    settles: bool = False
    """Whether it ends a disagreement between the reviews before it."""
    withdrawn_by: str | None = None
    content: str = Field(default="", exclude=True)
    """The `reviewed_content` that its reviewer saw."""
    media: str | None = Field(default=None, exclude=True)
    """The hash of the pictures among that content."""

    @property
    def stands(self) -> bool:
        """Whether it is a review that has not been withdrawn."""
        return self.act == "review" and self.withdrawn_by is None


def select_history(
    database: Database, task: Task, condition: str = "true", parameters: Sequence[object] = ()
) -> list[Review]:
    """Read acts, oldest first. `condition` must take all the acts on a review, or none."""
    acts: dict[int, Review] = {}
    # Format 1 marked a withdrawn review in place, and kept no record of who withdrew it.
    for number, id, content, said, stored, judged in database.stream(
        f"SELECT number, item, content, review, row, {JUDGED_MEDIA} FROM reviews "
        f"LEFT JOIN items ON id = item WHERE task = ? AND NOT withdrawn AND {condition} "
        "ORDER BY number",
        [task.name, *parameters],
    ):
        act = Review(number=number, id=id, task=task.name, content=content, **json.loads(said))
        acts[number] = act
        if act.target is not None:
            acts[act.target].withdrawn_by = act.reviewer if act.act == "withdrawal" else None
        elif stored:
            row = Row.model_validate_json(stored)
            # A picture that is gone has not changed.
            act.media = seen_media(row, judged) or (act.media if row.image else None)
            act.current = content == reviewed_content(task, row, act.media)
    for act in acts.values():
        act.current &= act.stands
    return list(acts.values())


def standing_reviews(
    database: Database, task: Task, condition: str = "true", parameters: Sequence[object] = ()
) -> list[Review]:
    """Read the reviews that have not been withdrawn, oldest first."""
    return [act for act in select_history(database, task, condition, parameters) if act.stands]


def append_act(database: Database, id: str, task: str, content: str, **said: Any) -> Review:
    """Add a row to the history. `said` has the other fields of a `Review`."""
    said["time"] = datetime.now(UTC).isoformat(timespec="seconds")
    number = database.value(
        "INSERT INTO reviews VALUES (NULL, ?, ?, ?, false, ?) RETURNING number",
        [id, task, content, json.dumps(said)],
    )
    current = "target" not in said
    return Review(number=number, id=id, task=task, content=content, current=current, **said)


def labelled(reviews: Iterable[Review]) -> list[Review]:
    """Pick the reviews whose labels count. The last of them outranks the others."""
    return [review for review in reviews if review.current and review.label is not None]


def deciding_review(database: Database, task: Task, row: Row) -> Review | None:
    """Find the review that gives a stored row its label: its own, or else its original's."""
    own = labelled(standing_reviews(database, task, "item = ?", [row.id]))
    if own:
        return own[-1]
    judged = database.value(f"SELECT {JUDGED_MEDIA} FROM items WHERE id = ?", [row.id])
    content = repost_content(task, row, judged)
    return next(
        reversed(labelled(standing_reviews(database, task, "content = ?", [content]))), None
    )


def reviewed_label(database: Database, task: Task, row: Row) -> str | None:
    """Find the label that people gave a stored row, or an item with the same content."""
    review = deciding_review(database, task, row)
    return review.label if review else None


def labels_of_run(database: Database, task: Task) -> dict[str, str]:
    """Find every `reviewed_label` of a task, by id."""
    reviews = labelled(standing_reviews(database, task))
    own = {review.id: str(review.label) for review in reviews}
    return own | {id: label for id, label in _reposts(database, task, reviews) if id not in own}


def _reposts(database: Database, task: Task, reviews: list[Review]) -> Iterator[tuple[str, str]]:
    """Yield each item that has the content of one of these reviews, with that review's label."""
    if not reviews:
        return
    labels = {review.content: str(review.label) for review in reviews}
    text = "coalesce(json_extract(row, '$.text'), '')"
    # SQL rules out nearly all rows, which is far quicker than hashing each.
    for stored, judged in database.stream(
        f"SELECT row, {JUDGED_MEDIA} AS media FROM items "
        f"WHERE {text} IN (SELECT {text} FROM items WHERE id {AMONG}) "
        f"AND (media IS NULL OR media {AMONG})",
        [json.dumps([r.id for r in reviews]), json.dumps([r.media for r in reviews])],
    ):
        row = Row.model_validate_json(stored)
        if label := labels.get(repost_content(task, row, judged) or ""):
            yield row.id, label


def seen_media(row: Row, judged: str | None) -> str | None:
    """The hash of a row's pictures as they were judged, or else as they are. None if unreadable."""
    return judged or media_digest(row.images)


def reviewed_content(task: Task, row: Row, media: str | None) -> str:
    """Hash what a review is about. Moving an image or correcting a gold label leaves it alone."""
    return digest([row.text, media, row.context, row.options, row.values(task.columns)])


def repost_content(task: Task, row: Row, judged: str | None) -> str | None:
    """The content by which a row inherits a review. It is None while part of it is unknown."""
    known = judged if row.image else row.text
    return reviewed_content(task, row, judged) if known and not row.problem else None


def erase_reviews(database: Database, ids: Iterable[str]) -> None:
    """Delete all that reviews, moderators' records and a study hold of some items."""
    ids = list(ids)
    for table in ("reviews", "claims", "viewings"):
        database.execute(f"DELETE FROM {table} WHERE item {AMONG}", [json.dumps(ids)])
    erase_from_study(database, set(ids))
