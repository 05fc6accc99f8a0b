"""One entry of a queue, with all that a page shows of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from debate.errors import ItemError
from debate.media.files import local_path
from debate.media.views import stored_views
from debate.records.images import Image
from debate.records.items import Item, Row
from debate.records.result import Result
from debate.records.transcript import Turn
from debate.reviewing.index import leaning_of
from debate.reviewing.reviews import disagreement
from debate.store.content import JUDGED_MEDIA
from debate.store.database import Database
from debate.store.export_rows import gold_label
from debate.store.reviews import (
    Review,
    deciding_review,
    reviewed_content,
    seen_media,
    select_history,
)
from debate.store.run import Run
from debate.tasks.task import Task


@dataclass(frozen=True)
class QueueItem:
    """One item under one category."""

    task: Task
    row: Row
    result: Result
    image_sha256: str | None
    """The hash of the pictures that it was judged with."""
    history: list[Review]
    """Its reviews, and their withdrawals and restorations, oldest first."""
    deciding: Review | None
    """The review that gives it its label. A repost's may be of its original."""
    folder: Path
    """Its run's folder."""
    other: Result | None = None
    """Its result in the run that this one is set against."""

    @property
    def text(self) -> str:
        return self.row.text if self.result.text is None else self.result.text

    @property
    def turns(self) -> tuple[Turn, ...]:
        return () if self.result.undebated else self.result.turns or self.row.turns or ()

    @property
    def labels(self) -> list[str]:
        return list(self.task.spellings(Item(id=self.row.id, options=self.row.options)))

    @property
    def gold(self) -> str | None:
        return gold_label(self.task, self.row)

    @property
    def leaning(self) -> tuple[str | None, float | None]:
        return leaning_of(self.result)

    @property
    def reviews(self) -> list[Review]:
        """Its reviews that have not been withdrawn."""
        return [act for act in self.history if act.stands]

    @property
    def last_act(self) -> int:
        """The number of the last act in its history, or 0."""
        return self.history[-1].number if self.history else 0

    @property
    def reviewed(self) -> str | None:
        """The label that people gave it."""
        return self.deciding.label if self.deciding else None

    @property
    def agreed(self) -> bool:
        """Whether people gave it the label that the judge did."""
        return self.task.same_answer(self.result.label, self.reviewed)

    @property
    def flagged(self) -> bool:
        """Whether the judge or a person gave it the task's flagged label."""
        flagged = self.task.flagged
        return flagged is not None and flagged in (self.result.label, self.reviewed)

    @property
    def broken(self) -> bool:
        """Whether the label that counts, a person's or else the judge's, is the flagged one."""
        return self.flagged and (self.reviewed or self.result.label) == self.task.flagged

    @property
    def disagreement(self) -> list[Review]:
        """Each reviewer's latest label, while they differ."""
        return disagreement(self.task, self.history)

    @property
    def content(self) -> str:
        return reviewed_content(self.task, self.row, seen_media(self.row, self.image_sha256))

    @property
    def picture_names(self) -> list[str]:
        """A name for each picture, frame or tile that the models were shown."""
        return [name for name, _ in self._pictures]

    def image(self, number: int = 0) -> Image | None:
        """One of `picture_names`, as judged. If its file has changed, it raises `ItemError`."""
        if number >= len(self._pictures):
            return None
        if isinstance(found := self._pictures[number][1], Image):
            return found
        paths = [local_path(self.folder, name) for name in self.row.images]
        if self.image_sha256 and len(paths) == 1:
            return Image(path=paths[0], sha256=self.image_sha256)
        now = Item(id=self.row.id).with_images(map(Image.from_path, paths))
        if self.image_sha256 not in (None, now.media_digest):
            raise ItemError("One of this item's images has changed. Run its input again.")
        return now.images[found]

    @cached_property
    def _pictures(self) -> list[tuple[str, Image | int]]:
        """Each is a frame or tile that the run holds, or else the place of a file in the row."""
        cut = stored_views(self.folder, self.image_sha256) or [[] for _ in self.row.images]
        found: list[tuple[str, Image | int]] = []
        for place, views in enumerate(cut):
            found += [(view.part, view) for view in views] or [(f"Picture {place + 1}", place)]
        return found


def read_item(
    run: Run, database: Database, task: Task, id: str, other: Result | None = None
) -> QueueItem | None:
    """Read one item under one category. It is None if the run has no such item."""
    for stored, media in database.execute(
        f"SELECT row, {JUDGED_MEDIA} FROM items WHERE id = ?", [id]
    ):
        row, result = run.parse_row(stored), read_result(database, id, task.name) or Result()
        history = select_history(database, task, "item = ?", [id])
        deciding = deciding_review(database, task, row)
        return QueueItem(task, row, result, media, history, deciding, run.path, other)
    return None


def read_result(database: Database, id: str, task: str) -> Result | None:
    stored = database.value("SELECT result FROM results WHERE item = ? AND task = ?", [id, task])
    return Result.model_validate_json(stored) if stored else None
