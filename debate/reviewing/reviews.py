"""A person's acts on an item: reviewing it, and withdrawing or restoring a review."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from debate.errors import UsageError, suggest
from debate.records.items import Item, Row
from debate.store.content import JUDGED_MEDIA
from debate.store.database import Database, annotating
from debate.store.reviews import (
    Review,
    append_act,
    labelled,
    reviewed_content,
    seen_media,
    select_history,
)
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
    settles: bool = False,
    content: str | None = None,
    seen: int | None = None,
) -> Review:
    """Store a label, a comment or both. `run.only(name)` picks a category.

    With `settles`, the label ends a disagreement between the item's reviewers.

    A page also says what its reviewer saw. An item that no longer has that `content` is refused.
    `seen` is the number of the item's last act then: a review that is sent twice is stored once,
    and none settles a label that its reviewer didn't see.
    """
    run = Run(run)
    task, comment, reviewer = run.task, valid_unicode(comment).strip(), checked_name(reviewer)
    if label is None and not comment:
        raise UsageError("A review needs a label or a comment.")
    _check_length("comment", comment, MAX_COMMENT_CHARACTERS)
    with annotating(run.path) as database:
        found = database.execute(f"SELECT row, {JUDGED_MEDIA} FROM items WHERE id = ?", [id])
        if not found:
            raise UsageError(f"{run.path} has no item '{id}'. Check the id.")
        row = run.parse_row(found[0][0])
        media = seen_media(row, found[0][1])
        now = reviewed_content(task, row, media)
        if content not in (None, now):
            raise UsageError(f"The item '{id}' has changed since you opened it. Look at it again.")
        label = None if label is None else checked_label(task, row, label)
        history = [] if seen is None else select_history(database, task, "item = ?", [id])
        unseen = [act for act in history if act.number > (seen or 0)]
        for act in unseen:
            if act.current and (act.reviewer, act.label, act.comment) == (reviewer, label, comment):
                return act
        verdict = database.value(
            "SELECT json_extract(result, '$.label') FROM results WHERE item = ? AND task = ?",
            [id, task.name],
        )
        said = {"label": label, "comment": comment, "reviewer": reviewer, "verdict": verdict}
        settles = settles and label is not None and not unseen
        return append_act(database, id, task.name, now, media=media, settles=settles, **said)


def withdraw_review(run: Run | str | Path, number: int, *, reviewer: str = "") -> Review:
    """Take a review back, so that the one before it counts again. It returns the withdrawal."""
    return _change(Run(run), number, "withdrawal", reviewer)


def restore_review(run: Run | str | Path, number: int, *, reviewer: str = "") -> Review:
    """Put a withdrawn review back in its place. It returns the restoration."""
    return _change(Run(run), number, "restoration", reviewer)


def _change(run: Run, number: int, act: Literal["withdrawal", "restoration"], name: str) -> Review:
    with annotating(run.path) as database:
        review = find_act(database, run.tasks, number)
        if review is None or review.act != "review" or review.stands != (act == "withdrawal"):
            done = "withdrawn" if act == "withdrawal" else "restored"
            raise UsageError(f"There is no review {number}. It may have been {done} already.")
        about = review.id, review.task, review.content
        return append_act(database, *about, act=act, target=number, reviewer=checked_name(name))


def find_act(database: Database, tasks: Sequence[Task], number: int) -> Review | None:
    """Read one act of the history, by its number."""
    same_item = "item = (SELECT item FROM reviews WHERE number = ?)"
    acts = (act for task in tasks for act in select_history(database, task, same_item, [number]))
    return next((act for act in acts if act.number == number), None)


def opinions(reviews: Sequence[Review]) -> dict[str, str]:
    """Each reviewer's latest label for one item. A settlement is not an opinion of its own."""
    return {r.reviewer: str(r.label) for r in labelled(reviews) if not r.settles}


def disagreement(task: Task, reviews: Sequence[Review]) -> list[Review]:
    """Each reviewer's latest label for one item, if they differ and nobody has settled it since."""
    latest: dict[str, Review] = {}
    for review in labelled(reviews):
        latest = ({} if review.settles else latest) | {review.reviewer: review}
    labels = [str(review.label) for review in latest.values()]
    agreed = all(task.same_answer(label, labels[0]) for label in labels[1:])
    return [] if agreed else list(latest.values())


def checked_label(task: Task, row: Row, spelling: str) -> str:
    """Return the label that a person means, or raise an error that says what would do."""
    _check_length("label", spelling, MAX_LABEL_CHARACTERS)
    item = Item(id=row.id, options=row.options)
    if label := task.label_for(valid_unicode(spelling).strip(), item):
        return label
    if task.labels == "open":
        raise UsageError(f"'{spelling}' is not an answer to: {task.question}")
    raise UsageError(
        f"'{spelling}' is not a label of '{task.name}'. {suggest(spelling, task.spellings(item))}"
    )


def checked_name(name: str) -> str:
    """Return a person's name as it is stored."""
    _check_length("name", name, MAX_NAME_CHARACTERS)
    return " ".join(valid_unicode(name).split())


def _check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise UsageError(f"The {what} is over the limit of {limit:,} characters. Shorten it.")
