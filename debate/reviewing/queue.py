"""A run as a queue for people: filtered pages, single items, and the next free item for each."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from debate.errors import UsageError, suggest
from debate.reviewing.filters import ERRORS, REVIEWS, SORTS, QueueFilter
from debate.reviewing.index import PLACE_BITS, Index
from debate.reviewing.items import QueueItem, read_item, read_result
from debate.reviewing.other_run import run_names
from debate.reviewing.reviews import find_act
from debate.reviewing.tally import Tally, tally
from debate.reviewing.team import Key, Team
from debate.store.database import Database
from debate.store.reviews import AMONG, Review
from debate.store.run import Run
from debate.tasks.task import Task

_COUNTED = {
    "all": "true",
    "pending": "status = 'pending'",
    "routed": "route IS NOT NULL",
    "needed": REVIEWS["needed"],
    "reviewed": REVIEWS["yes"],
    "disagreed": REVIEWS["disagreed"],
    "compared": "compared",
    "disputed": ERRORS["disputed"],
}
_SHOWS_NO_FLAGGED_IMAGE = (
    "NOT (pictured AND EXISTS (SELECT 1 FROM entries AS own "
    "WHERE own.id = entries.id AND own.flagged IN (own.label, own.review)))"
)


@dataclass(frozen=True)
class Neighbours:
    """Where an item stands among those that match a filter, whether or not it is one of them."""

    before: int
    total: int
    among: bool
    previous: Key | None
    """An id and a task's name."""
    next: Key | None


class ReviewQueue:
    """Follows a run that may still be going, and may be used from any thread.

    `against` is a second run of the same items, whose verdicts are set beside the first's.
    """

    page_size = 50

    def __init__(self, run: Run | str | Path, against: Run | str | Path | None = None) -> None:
        run, self.against = Run(run), None if against is None else Run(against)
        if self.against and {t.name for t in run.tasks}.isdisjoint(
            task.name for task in self.against.tasks
        ):
            raise UsageError(
                f"{run.path} and {self.against.path} have different tasks, so their verdicts "
                "can't be compared. Give two runs of one task."
            )
        self.names = run_names([run, self.against] if self.against else [run])
        """A short name for the run, and for the other one if there is one."""
        self.team = Team(run.path)
        """Who has which item open."""
        self._index, self._lock = Index(run, self.against), threading.Lock()
        counts = self.counts()
        if self.against and counts["all"] and not (counts["compared"] or counts["pending"]):
            self._refuse_if_finished(self.against)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.team.close()
        with self._lock:
            self._index.close()

    @property
    def run(self) -> Run:
        return self._index.run

    def task(self, name: str | None) -> Task:
        """Find a category by name. None is the first."""
        tasks = {task.name: task for task in self.run.tasks}
        if name is not None and name not in tasks:
            raise UsageError(f"The run has no category '{name}'. {suggest(name, tasks)}")
        return self.run.tasks[0] if name is None else tasks[name]

    def version(self) -> str:
        """A text that changes with every new result or review."""
        with self._current():
            return self._index.version

    def counts(self) -> dict[str, int]:
        """How many entries there are in all, and of the kinds that a moderator asks for first."""
        sums = ", ".join(f"total(n) FILTER (WHERE {kind})" for kind in _COUNTED.values())
        with self._current() as database:
            [found] = database.execute(f"SELECT {sums} FROM cells")
            chosen = "SELECT count(*) FROM entries WHERE by_lesson NOT NULL AND review IS NULL"
            return dict(zip(_COUNTED, map(int, found), strict=True), teach=database.value(chosen))

    def page(self, filter: QueueFilter, number: int = 1) -> tuple[list[QueueItem], int]:
        """A page of the items that match, and how many match in all."""
        condition, parameters = filter.sql()
        skipped = (number - 1) * self.page_size
        with self._current() as database:
            found = database.execute(
                f"SELECT id, task FROM entries WHERE {condition} "
                f"ORDER BY {_order(filter)} LIMIT ? OFFSET ?",
                [*parameters, self.page_size, skipped],
            )
            total = skipped + len(found)
            # A short page is the last, which saves a second scan.
            if len(found) == self.page_size or (skipped and not found):
                singly = filter.q or filter.sort == "teach"
                counted = "count(*) FROM entries" if singly else "total(n) FROM cells"
                total = int(database.value(f"SELECT {counted} WHERE {condition}", parameters))
            return list(self._items(database, found)), total

    def item(self, id: str) -> dict[str, QueueItem]:
        """An item under each category, by the category's name. Empty for an unknown id."""
        with self._current() as database:
            found = database.execute(
                "SELECT id, task FROM entries WHERE id = ? ORDER BY place", [id]
            )
            return {item.task.name: item for item in self._items(database, found)}

    def review(self, number: int) -> Review | None:
        """Find a review, a withdrawal or a restoration by its number."""
        with self._current() as database:
            return find_act(database, self.run.tasks, number)

    def neighbours(self, filter: QueueFilter, item: QueueItem) -> Neighbours:
        (condition, parameters), key = filter.sql(), SORTS[filter.sort]
        with self._current() as database:
            [(before, total, among, *keys)] = database.execute(
                f"SELECT count(*) FILTER (WHERE {key} < ?), count(*), max({key} = ?), "
                f"max({key}) FILTER (WHERE {key} < ?), min({key}) FILTER (WHERE {key} > ?) "
                f"FROM entries WHERE {condition}",
                [*[_rank(database, filter, item)] * 4, *parameters],
            )
            at = f"SELECT id, task FROM entries WHERE place = abs(?) % {2**PLACE_BITS}"
            previous, following = (next(iter(database.execute(at, [k])), None) for k in keys)
        return Neighbours(before, total, bool(among), previous, following)

    def take(
        self,
        filter: QueueFilter,
        reviewer: str,
        after: QueueItem | None = None,
        *,
        flagged_images: bool = True,
    ) -> Key | None:
        """Give a person the next entry that matches, and that nobody else has open.

        Unless the filter asks for reviewed entries, it passes over those that have a label, and
        at the end goes round to any that were left. It returns an id and a task's name.
        """
        condition, parameters = filter.sql()
        condition += "" if filter.wants_reviewed else f" AND {REVIEWS['no']}"
        condition += "" if flagged_images else f" AND {_SHOWS_NO_FLAGGED_IMAGE}"
        query = f"SELECT id, task FROM entries WHERE {condition} AND id NOT {AMONG} AND {{}} "
        query += f"ORDER BY {_order(filter)} LIMIT 1"

        def choose(held: list[str]) -> Key | None:
            with self._current() as database:
                rank = after and _rank(database, filter, after)
                stretches = ["true"] if rank is None else [f"{SORTS[filter.sort]} > {rank}"]
                if rank is not None and not filter.wants_reviewed:
                    stretches.append(f"{SORTS[filter.sort]} < {rank}")
                values = [*parameters, json.dumps(held)]
                found = (
                    key for s in stretches for key in database.execute(query.format(s), values)
                )
                return next(found, None)

        # Choosing holds the run's write lock, so any long catching up is done before it.
        self.version()
        return self.team.take(reviewer, choose)

    def tally(self, task: str | None = None, *, reviews_only: bool = False) -> Tally:
        with self._current() as database:
            return tally(database, self.task(task), reviews_only=reviews_only)

    def _refuse_if_finished(self, other: Run) -> None:
        """Refuse a second run that shares no item with this one, and has none left to judge."""
        if len(other) and "pending" not in other.only(other.tasks[0].name).statuses():
            self.__exit__()
            raise UsageError(
                f"{self.run.path} and {other.path} have no judged item with the same text and "
                "images, so their verdicts can't be compared. Give two runs of the same items."
            )

    @contextmanager
    def _current(self) -> Iterator[Database]:
        with self._lock:
            self._index.catch_up()
            yield self._index.database

    def _items(self, database: Database, keys: list[Key]) -> Iterator[QueueItem]:
        others, same = (
            self._index.other_database,
            "SELECT other_id FROM entries WHERE (id, task) = (?, ?)",
        )
        for id, task in keys:
            other = read_result(others, database.value(same, [id, task]), task) if others else None
            if item := read_item(self.run, database, self.task(task), id, other):
                yield item


def _order(filter: QueueFilter) -> str:
    return "place DESC" if filter.sort == "newest" else SORTS[filter.sort]


def _rank(database: Database, filter: QueueFilter, item: QueueItem) -> int | None:
    query = f"SELECT {SORTS[filter.sort]} FROM entries WHERE id = ? AND task = ?"
    rank: int | None = database.value(query, [item.row.id, item.task.name])
    return rank
