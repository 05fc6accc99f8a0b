"""A narrow temporary table of a run's items, which keeps up with the run.

Its reader builds it, so a run pays nothing for it and a read-only folder can be viewed.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from debate.records.items import Row
from debate.records.result import Result
from debate.records.verdict import most_probable
from debate.store.database import RUN_FILE, Database
from debate.store.reviews import select_reviews
from debate.store.run import Run, gold_label

PLACE_BITS = 32
CACHE_KB = 256_000
USAGE = ("calls", "input_tokens", "output_tokens", "cost", "seconds")

# `place` orders items by input and then by category. The other orders have it in their low bits.
_TABLE = """CREATE TEMP TABLE entries (
    place INTEGER PRIMARY KEY, id TEXT, task TEXT, gold TEXT, flagged TEXT, by_doubt INTEGER,
    by_chance INTEGER, status TEXT, label TEXT, leaning TEXT, confidence REAL, route TEXT,
    triage TEXT, calls INTEGER, input_tokens INTEGER, output_tokens INTEGER, cost REAL,
    seconds REAL, words TEXT, review TEXT, older INTEGER DEFAULT false, comments TEXT DEFAULT '',
    compared INTEGER DEFAULT false, other TEXT)"""
_PUT = f"INSERT OR REPLACE INTO entries VALUES ({'?, ' * 19} NULL, false, '', false, NULL)"
_AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class _Marks:
    """The last rowid of each table. A row that is written again gets a later one."""

    meta: int = 0
    items: int = 0
    results: int = 0
    reviews: int = 0

    @classmethod
    def of(cls, database: Database) -> "_Marks":
        tables = vars(cls())
        return cls(**{t: database.value(f"SELECT max(rowid) FROM {t}") or 0 for t in tables})


class Index:
    """One entry for each item and category. `other` is a run whose labels stand beside them."""

    def __init__(self, run: Run, other: Run | None) -> None:
        self.run = run
        self.database = Database(run.path / RUN_FILE, write=False, any_thread=True)
        self._other: Database | None = None
        if other is not None:
            self._other = Database(other.path / RUN_FILE, write=False, any_thread=True)
        self._marks = self._other_marks = _Marks()
        self.database.execute(f"PRAGMA temp.cache_size = -{CACHE_KB}")

    @property
    def version(self) -> str:
        """Changes whenever the entries may have."""
        return "-".join(map(str, (*vars(self._marks).values(), self._other_marks.results)))

    def catch_up(self) -> None:
        with self.database.transaction():
            now = _Marks.of(self.database)
            other_now = _Marks.of(self._other) if self._other is not None else _Marks()
            # Rows are edited and results deleted only when a command starts, which rewrites `meta`.
            if (now.meta, other_now.meta) != (self._marks.meta, self._other_marks.meta):
                self._rebuild()
            elif (now, other_now) != (self._marks, self._other_marks):
                self._load(f"{{}} {_AMONG}", [json.dumps(self._changed())])
        self._marks, self._other_marks = now, other_now

    def close(self) -> None:
        self.database.close()
        if self._other is not None:
            self._other.close()

    def _rebuild(self) -> None:
        self.run = Run(self.run)
        self.database.execute("DROP TABLE IF EXISTS temp.entries")
        self.database.execute(_TABLE)
        self.database.execute("CREATE INDEX temp.entries_by_id ON entries (id, task)")
        self._load("true", [])
        for order in ("by_doubt", "by_chance"):
            self.database.execute(f"CREATE INDEX temp.entries_{order} ON entries ({order})")

    def _changed(self) -> list[str]:
        sql, since = self.database.execute, self._marks
        found = sql("SELECT id FROM items WHERE rowid > ?", [since.items])
        results = "SELECT item FROM results WHERE rowid > ?"
        found += sql(results, [since.results])
        found += sql("SELECT item FROM reviews WHERE rowid > ?", [since.reviews])
        if self._other is not None:
            found += self._other.execute(results, [self._other_marks.results])
        return list({id for (id,) in found})

    def _load(self, condition: str, parameters: Sequence[object]) -> None:
        """Write some items' entries afresh. `condition` has a `{}` for the column of ids."""
        self.database.execute_many(_PUT, self._entries(condition.format("id"), parameters))
        self.database.execute_many(
            "UPDATE entries SET review = ?, older = ?, comments = ? WHERE id = ? AND task = ?",
            list(self._reviews(condition.format("item"), parameters)),
        )
        if self._other is not None:
            self.database.execute_many(
                "UPDATE entries SET compared = true, other = ? WHERE id = ? AND task = ?",
                self._other.stream(
                    "SELECT json_extract(result, '$.label'), item, task FROM results "
                    f"WHERE {condition.format('item')}",
                    parameters,
                ),
            )

    def _entries(self, condition: str, parameters: Sequence[object]) -> Iterator[Sequence[object]]:
        tasks = self.run.tasks
        for number, task in enumerate(tasks):
            for position, stored_row, stored_result in self.database.stream(
                "SELECT position, row, coalesce(json_remove(result, '$.turns', '$.calls'), '{}') "
                f"FROM items LEFT JOIN results ON item = id AND task = ? WHERE {condition}",
                [task.name, *parameters],
            ):
                row = Row.model_validate_json(stored_row)
                result = Result.model_validate_json(stored_result)
                place = position * len(tasks) + number
                leaning, confidence = leaning_of(result)
                yield (
                    *(place, row.id, task.name, gold_label(task, row), task.flagged),
                    _sureness(result, confidence) << PLACE_BITS | place,
                    _chance(row.id) << PLACE_BITS | place,
                    *(result.status, result.label, leaning, confidence),
                    *(result.route, result.triage and result.triage.label),
                    *(getattr(result.usage, name) for name in USAGE),
                    _words(row, result),
                )

    def _reviews(self, condition: str, parameters: Sequence[object]) -> Iterator[Sequence[object]]:
        for task in self.run.tasks:
            found = [r for _, r in select_reviews(self.database, task, condition, parameters)]
            for id, group in groupby(sorted(found, key=lambda r: r.id), lambda r: r.id):
                reviews = list(group)
                labels = [None, *(r.label for r in reviews if r.current and r.label is not None)]
                comments = "\n".join(review.comment for review in reviews).casefold()
                yield labels[-1], not all(r.current for r in reviews), comments, id, task.name


def leaning_of(result: Result) -> tuple[str | None, float | None]:
    """The label, or the one that an undecided item leans to, with its probability."""
    probabilities = result.probabilities or {}
    label = result.label or most_probable(probabilities)
    return label, probabilities.get(label) if label else max(probabilities.values(), default=None)


def _sureness(result: Result, confidence: float | None) -> int:
    """Lowest for the most doubtful. Items that have no probability to go by come last."""
    if confidence is None:
        confidence = {"undecided": 0, "decided": 2}.get(result.status, 3)
    return round(min(max(confidence, 0), 3) * 1e6)


def _chance(id: str) -> int:
    """A shuffle that is the same at every start, and keeps an item's categories together."""
    return int.from_bytes(hashlib.sha256(id.encode()).digest()[:3])


def _words(row: Row, result: Result) -> str:
    """What a search looks through."""
    error = result.reason if result.status in ("failed", "refused") else None
    context = (row.context | result.context).values()
    return "\n".join(filter(None, (row.id, row.text, result.text, *context, error))).casefold()
