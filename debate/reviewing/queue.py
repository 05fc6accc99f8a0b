"""A run as a queue for people: filtered pages, and one item with all that is known of it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from debate.errors import UsageError, suggest
from debate.records.images import Image
from debate.records.items import Item, Row
from debate.records.result import Result
from debate.records.transcript import Turn
from debate.reviewing.filters import ERRORS, REVIEWS, SORTS, QueueFilter
from debate.reviewing.index import PLACE_BITS, Index, leaning_of
from debate.reviewing.tally import Tally, tally
from debate.store.database import Database, reading
from debate.store.reviews import IMAGE_SHA256, Review, reviewed_content, select_reviews
from debate.store.run import Run, gold_label
from debate.tasks.task import Task


@dataclass(frozen=True)
class QueueItem:
    """One item under one category."""

    task: Task
    row: Row
    result: Result
    image_sha256: str | None
    reviews: list[Review]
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
    def reviewed(self) -> str | None:
        """The label of its latest current review."""
        return next((r.label for r in reversed(self.reviews) if r.current and r.label), None)

    @property
    def content(self) -> str:
        return reviewed_content(self.task, self.row, self.image_sha256)

    def image(self) -> Image | None:
        """The image that was judged. Reading it raises `ItemError` if the file has changed."""
        if self.row.image and self.image_sha256:
            return Image(path=self.row.image, sha256=self.image_sha256)
        return Image.from_path(self.row.image) if self.row.image else None


@dataclass(frozen=True)
class Neighbours:
    """Where an item stands among those that match a filter, whether or not it is one of them."""

    before: int
    total: int
    among: bool
    previous: tuple[str, str] | None
    """An id and a task's name."""
    next: tuple[str, str] | None


class ReviewQueue:
    """Follows a run that may still be going, and may be used from any thread.

    `against` is a second run of the same items, whose verdicts are set beside the first's.
    """

    page_size = 50

    def __init__(self, run: Run | str | Path, against: Run | str | Path | None = None) -> None:
        run, self.against = Run(run), None if against is None else Run(against)
        names = {task.name for task in run.tasks}
        if self.against is not None and names.isdisjoint(t.name for t in self.against.tasks):
            raise UsageError(
                f"{run.path} and {self.against.path} have different tasks, so their verdicts "
                "can't be compared. Give two runs of one task."
            )
        self._index, self._lock = Index(run, self.against), threading.Lock()
        self._counts: tuple[str, dict[str, int]] = "", {}
        self._index.catch_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._index.close()

    @property
    def run(self) -> Run:
        return self._index.run

    def task(self, name: str | None) -> Task:
        """A category by name. None is the first."""
        tasks = {task.name: task for task in self.run.tasks}
        if name is not None and name not in tasks:
            raise UsageError(f"The run has no category '{name}'. {suggest(name, tasks)}")
        return self.run.tasks[0] if name is None else tasks[name]

    def version(self) -> str:
        """Changes with every new result or review."""
        with self._current():
            return self._index.version

    def counts(self) -> dict[str, int]:
        """How many entries there are in all, and of the kinds that a moderator asks for first."""
        kinds = {
            "all": "true",
            "pending": "status = 'pending'",
            "routed": "route IS NOT NULL",
            "needed": REVIEWS["needed"],
            "reviewed": REVIEWS["yes"],
            "disputed": ERRORS["disputed"],
        }
        with self._current() as database:
            if self._counts[0] != self._index.version:
                columns = ", ".join(f"count(*) FILTER (WHERE {kind})" for kind in kinds.values())
                [found] = database.execute(f"SELECT {columns} FROM entries")
                self._counts = self._index.version, dict(zip(kinds, found, strict=True))
            return self._counts[1]

    def page(self, filter: QueueFilter, number: int = 1) -> tuple[list[QueueItem], int]:
        """A page of the items that match, and how many match in all."""
        condition, parameters = filter.sql()
        skipped = (number - 1) * self.page_size
        order = "place DESC" if filter.sort == "newest" else SORTS[filter.sort]
        with self._current() as database:
            found = database.execute(
                f"SELECT id, task FROM entries WHERE {condition} ORDER BY {order} LIMIT ? OFFSET ?",
                [*parameters, self.page_size, skipped],
            )
            total = skipped + len(found)
            # A short page is the last, which saves a second scan.
            if len(found) == self.page_size or (skipped and not found):
                total = database.value(
                    f"SELECT count(*) FROM entries WHERE {condition}", parameters
                )
            return self._items(database, found), total

    def item(self, id: str) -> dict[str, QueueItem]:
        """An item under each category, by the category's name. Empty for an unknown id."""
        with self._current() as database:
            found = database.execute(
                "SELECT id, task FROM entries WHERE id = ? ORDER BY place", [id]
            )
            return {item.task.name: item for item in self._items(database, found)}

    def review(self, number: int) -> Review | None:
        with self._current() as database:
            for task in self.run.tasks:
                for _, review in select_reviews(database, task, "number = ?", [number]):
                    return review
        return None

    def neighbours(self, filter: QueueFilter, item: QueueItem) -> Neighbours:
        (condition, parameters), key = filter.sql(), SORTS[filter.sort]
        with self._current() as database:
            own = database.value(
                f"SELECT {key} FROM entries WHERE id = ? AND task = ?",
                [item.row.id, item.task.name],
            )
            [(before, total, among, *keys)] = database.execute(
                f"SELECT count(*) FILTER (WHERE {key} < ?), count(*), max({key} = ?), "
                f"max({key}) FILTER (WHERE {key} < ?), min({key}) FILTER (WHERE {key} > ?) "
                f"FROM entries WHERE {condition}",
                [*[own] * 4, *parameters],
            )
            at = f"SELECT id, task FROM entries WHERE place = abs(?) % {2**PLACE_BITS}"
            previous, following = (next(iter(database.execute(at, [k])), None) for k in keys)
        return Neighbours(before, total, bool(among), previous, following)

    def tally(self, task: str | None = None, *, reviews_only: bool = False) -> Tally:
        with self._current() as database:
            return tally(database, self.task(task), reviews_only=reviews_only)

    @contextmanager
    def _current(self) -> Iterator[Database]:
        with self._lock:
            self._index.catch_up()
            yield self._index.database

    def _items(self, database: Database, keys: list[tuple[str, str]]) -> list[QueueItem]:
        others: dict[tuple[str, str], Result | None] = {}
        if self.against is not None:
            with reading(self.against.path) as other:
                others = {key: _result(other, *key) for key in keys}
        items = []
        for id, name in keys:
            task = self.task(name)
            query = f"SELECT row, {IMAGE_SHA256} FROM items WHERE id = ?"
            for stored, sha256 in database.execute(query, [id]):
                row, result = Row.model_validate_json(stored), _result(database, id, name)
                reviews = [review for _, review in select_reviews(database, task, "item = ?", [id])]
                items.append(
                    QueueItem(
                        task, row, result or Result(), sha256, reviews, others.get((id, name))
                    )
                )
        return items


def _result(database: Database, id: str, task: str) -> Result | None:
    stored = database.value("SELECT result FROM results WHERE item = ? AND task = ?", [id, task])
    return Result.model_validate_json(stored) if stored else None
