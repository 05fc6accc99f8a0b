"""Temporary tables that describe a run's items for the pages, and keep up with the run.

Their reader builds them, so a run pays nothing for them and a read-only folder can be viewed.

- `entries` has a row for each item and category, to filter and sort.
- `cells` counts the entries that are alike, so that no summary has to read them all.
- `pairs` has a row for each two people who labelled the same entry.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from debate.records.items import Row
from debate.records.result import Result
from debate.records.verdict import most_probable
from debate.reviewing.filters import searchable
from debate.reviewing.other_run import OtherRun
from debate.reviewing.reviews import disagreement, opinions
from debate.store.database import RUN_FILE, Database
from debate.store.export_rows import gold_label
from debate.store.reviews import AMONG, Review, labelled, repost_content, standing_reviews
from debate.store.run import Run
from debate.tasks.task import Task
from debate.training.lessons import Lessons

PLACE_BITS = 32
CACHE_KB = 256_000
BINS = 10
USAGE = ("calls", "input_tokens", "output_tokens", "cost", "seconds")


class _Entry(NamedTuple):
    place: int
    """Orders entries by input and then by category. The other orders have it in their low bits."""
    by_doubt: int
    by_chance: int
    by_lesson: int | None
    id: str
    task: str
    flagged: str | None
    severity: str | None
    gold: str | None
    status: str
    label: str | None
    leaning: str | None
    confidence: float | None
    route: str | None
    triage: str | None
    review: str | None
    reviewer: str | None
    """Who gave it `review`. A repost that inherits its review has none."""
    review_number: int | None
    disagreed: bool
    older: bool
    compared: bool
    other: str | None
    other_id: str | None
    pictured: bool
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float
    content: str | None
    words: str


_KINDS = (
    "task, flagged, gold, status, label, leaning, route, triage, review, reviewer, disagreed, "
    "older, compared, other, severity"
)
_BIN = f"iif(confidence >= 0, CAST(confidence * {BINS} - 1e-9 AS INTEGER), NULL)"
_SUMS = {"n": "count(*)", "confidence": "total(confidence)"}
_SUMS |= {name: f"total({name})" for name in USAGE}
_SUMS |= {f"unknown_{name}": f"count(*) - count({name})" for name in USAGE}
_TABLES = {
    "entries": f"place INTEGER PRIMARY KEY, {', '.join(_Entry._fields[1:])}",
    "cells": f"kind PRIMARY KEY, {_KINDS}, bin, {', '.join(_SUMS)}",
    "pairs": "id, task, first, second, first_label, second_label",
}
_INDEXES = {
    "entries_by_id": "entries (id, task)",
    "entries_by_doubt": "entries (by_doubt)",
    "entries_by_chance": "entries (by_chance)",
    "entries_by_lesson": "entries (by_lesson) WHERE by_lesson NOT NULL",
    "entries_by_content": "entries (content)",
    "entries_reviewed": "entries (content, task, review_number) WHERE review_number NOT NULL",
    "entries_checked": "entries (task) WHERE route = 'checked'",
    "pairs_by_id": "pairs (id)",
}


class _Marks(NamedTuple):
    """The last rowid of each table. A row that is written again gets a later one."""

    start: str = ""
    """Changes when a command starts, items are erased or lessons are chosen, which edit rows."""
    items: int = 0
    results: int = 0
    reviews: int = 0

    @classmethod
    def of(cls, database: Database | None) -> "_Marks":
        if database is None:
            return cls()
        erased = "(SELECT total(value) FROM meta WHERE key = 'erasures')"
        start = f"max(rowid) || '.' || {erased} FROM meta"
        start += " WHERE key = 'identity' OR key GLOB 'lessons for *'"
        lasts = (f"coalesce(max(rowid), 0) FROM {table}" for table in cls._fields[1:])
        selects = ", ".join(f"(SELECT {each})" for each in (start, *lasts))
        return cls(*database.execute(f"SELECT {selects}")[0])


class Index:
    """The tables for one run. `against` is a second run, whose labels stand beside its own."""

    def __init__(self, run: Run, against: Run | None) -> None:
        self.run = run
        self.database = _reader(run)
        self.other_database = _reader(against) if against else None
        self._other = OtherRun() if against else None
        self._marks = self._other_marks = _Marks()
        self.database.execute(f"PRAGMA temp.cache_size = -{CACHE_KB}")

    @property
    def version(self) -> str:
        """A text that changes whenever the entries may have."""
        return "-".join(map(str, (*self._marks, *self._other_marks)))

    def catch_up(self) -> None:
        """Bring the tables up to date with the runs."""
        with self.database.transaction():
            now, other_now = _Marks.of(self.database), _Marks.of(self.other_database)
            if (now.start, other_now.start) != (self._marks.start, self._other_marks.start):
                self._rebuild()
            elif (now, other_now) != (self._marks, self._other_marks):
                self._update()
        self._marks, self._other_marks = now, other_now

    def close(self) -> None:
        self.database.close()
        if self.other_database:
            self.other_database.close()

    def _rebuild(self) -> None:
        self.run = Run(self.run)
        self._other = OtherRun() if self._other else None
        self._read_other()
        for table, columns in _TABLES.items():
            self.database.execute(f"DROP TABLE IF EXISTS temp.{table}")
            self.database.execute(f"CREATE TEMP TABLE {table} ({columns})")
        self._load("NOT NULL", [])
        for name, columns in _INDEXES.items():
            self.database.execute(f"CREATE INDEX temp.{name} ON {columns}")
        self._inherit("content IN (SELECT content FROM entries WHERE review_number NOT NULL)", [])
        self._count(1, "true", [])

    def _read_other(self) -> set[str]:
        if self._other and self.other_database:
            return self._other.read_new(self.other_database)
        return set()

    def _update(self) -> None:
        """Load the items that have something new, and pass new reviews on to their reposts."""
        since = self._marks
        found = self.database.execute(
            "SELECT id FROM items WHERE rowid > ? "
            "UNION ALL SELECT item FROM results WHERE rowid > ? "
            "UNION ALL SELECT item FROM reviews WHERE number > ?",
            [since.items, since.results, since.reviews],
        )
        ids = json.dumps(list({id for (id,) in found} | self._read_other()))
        # The plus keeps the column's affinity from ruling out the index on `content`.
        affected = f"(id {AMONG} OR content IN (SELECT +content FROM reviews WHERE number > ?))"
        self._count(-1, affected, [ids, since.reviews])
        self.database.execute(f"DELETE FROM pairs WHERE id {AMONG}", [ids])
        self._load(AMONG, [ids])
        self._inherit(affected, [ids, since.reviews])
        self._count(1, affected, [ids, since.reviews])

    def _load(self, test: str, parameters: Sequence[object]) -> None:
        """Write the entries and pairs of the items whose ids pass an SQL test."""
        places = ", ".join("?" * len(_Entry._fields))
        for task in self.run.tasks:
            reviews: dict[str, list[Review]] = defaultdict(list)
            for review in standing_reviews(self.database, task, f"item {test}", parameters):
                reviews[review.id].append(review)
            pairs = (pair for each in reviews.values() for pair in _pairs(task, each))
            self.database.execute_many("INSERT INTO pairs VALUES (?, ?, ?, ?, ?, ?)", pairs)
            self.database.execute_many(
                f"INSERT OR REPLACE INTO entries VALUES ({places})",
                self._entries(task, reviews, f"id {test}", parameters),
            )

    def _inherit(self, condition: str, parameters: Sequence[object]) -> None:
        """Give entries without a label of their own the latest one that their content has."""
        self.database.execute(
            "UPDATE entries SET review = (SELECT review FROM entries AS original "
            "WHERE (content, task) = (entries.content, entries.task) AND review_number NOT NULL "
            f"ORDER BY review_number DESC) WHERE review_number IS NULL AND {condition}",
            parameters,
        )

    def _count(self, sign: int, condition: str, parameters: Sequence[object]) -> None:
        """Add some entries to their cells, or with a `sign` of -1 take them out."""
        sums = ", ".join(f"{sign} * ({sum})" for sum in _SUMS.values())
        added = ", ".join(f"{name} = {name} + excluded.{name}" for name in _SUMS)
        self.database.execute(
            f"INSERT INTO cells SELECT json_array({_KINDS}, {_BIN}), {_KINDS}, {_BIN}, {sums} "
            f"FROM entries WHERE {condition} GROUP BY 1 ON CONFLICT DO UPDATE SET {added}",
            parameters,
        )

    def _entries(
        self,
        task: Task,
        reviews: dict[str, list[Review]],
        condition: str,
        parameters: Sequence[object],
    ) -> Iterator[_Entry]:
        categories, number = len(self.run.tasks), self.run.tasks.index(task)
        lessons = {name: n for n, name in enumerate(Lessons.read(self.database, task.name).order)}
        for position, stored_row, media, stored_result in self.database.stream(
            "SELECT position, row, image_sha256, "
            "coalesce(json_remove(result, '$.turns', '$.calls'), '{}') "
            f"FROM items LEFT JOIN results ON item = id AND task = ? WHERE {condition}",
            [task.name, *parameters],
        ):
            row = Row.model_validate_json(stored_row)
            result = Result.model_validate_json(stored_result)
            place, own = position * categories + number, reviews.get(row.id, [])
            last = next(reversed(labelled(own)), None)
            other = self._other.match(task.name, row, result, media) if self._other else None
            leaning, confidence = leaning_of(result)
            lesson = lessons.get(Lessons.name(row.id)) if lessons else None
            yield _Entry(
                place=place,
                by_doubt=_sureness(result, confidence) << PLACE_BITS | place,
                by_chance=_chance(row.id) << PLACE_BITS | place,
                by_lesson=None if lesson is None else lesson << PLACE_BITS | place,
                id=row.id,
                task=task.name,
                flagged=task.flagged,
                severity=task.severity,
                gold=_spelled_like(result.label, gold_label(task, row), task),
                status=result.status,
                label=result.label,
                leaning=leaning,
                confidence=confidence,
                route=result.route,
                triage=result.triage.label if result.triage else None,
                review=_spelled_like(result.label, last.label, task) if last else None,
                reviewer=last.reviewer if last else None,
                review_number=last.number if last else None,
                disagreed=len(own) > 1 and bool(disagreement(task, own)),
                older=not all(review.current for review in own),
                compared=bool(other),
                other=_spelled_like(result.label, other[1], task) if other else None,
                other_id=other[0] if other else None,
                pictured=bool(row.image),
                **{name: getattr(result.usage, name) for name in USAGE},
                content=repost_content(task, row, media),
                words=_words(row, result, own),
            )


def leaning_of(result: Result) -> tuple[str | None, float | None]:
    """The label, or the one that an undecided item leans to, with its probability."""
    probabilities = result.probabilities or {}
    label = result.label or most_probable(probabilities)
    return label, probabilities.get(label) if label else max(probabilities.values(), default=None)


def _reader(run: Run) -> Database:
    return Database(run.path / RUN_FILE, write=False, any_thread=True)


def _spelled_like(model: str | None, answer: str | None, task: Task) -> str | None:
    """Respell an open answer as `model` if their values are equal, so SQL can compare them."""
    if task.labels != "open" or model is None or answer is None or model == answer:
        return answer
    return model if task.same_answer(model, answer) else answer


def _pairs(task: Task, reviews: list[Review]) -> Iterator[Sequence[object]]:
    for (first, label), (second, other) in combinations(sorted(opinions(reviews).items()), 2):
        yield reviews[0].id, task.name, first, second, label, _spelled_like(label, other, task)


def _sureness(result: Result, confidence: float | None) -> int:
    """Rank a result from the most doubtful. Those with no probability to go by come last."""
    if confidence is None:
        confidence = {"undecided": 0, "decided": 2}.get(result.status, 3)
    return round(min(max(confidence, 0), 3) * 1e6)


def _chance(id: str) -> int:
    """Rank an item in a shuffle that is the same at every start."""
    return int.from_bytes(hashlib.sha256(id.encode()).digest()[:3])


def _words(row: Row, result: Result, reviews: list[Review]) -> str:
    """Join what a search looks through. No phrase can span two parts."""
    error = result.reason if result.status in ("failed", "refused") else None
    context, comments = (row.context | result.context).values(), (r.comment for r in reviews)
    parts = row.id, row.text, result.text, *context, error, *comments
    return "\n".join(searchable(part) for part in parts if part)
