"""Reading a run, finished or not."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from debate.errors import UsageError, needs_extra, suggest
from debate.media.files import local_path
from debate.media.views import stored_views
from debate.records.calls import Reply, Request, Usage
from debate.records.images import Image
from debate.records.items import Item, Row
from debate.records.result import Result, Route, Status
from debate.records.verdict import Doubt
from debate.store.database import RUN_FILE, reading
from debate.store.export_rows import post_rows
from debate.store.locations import Locator
from debate.store.reviews import Review, labels_of_run, standing_reviews
from debate.tasks.task import Task, as_list, sole_task
from debate.util.notebook import MAX_SHOWN_ROWS, run_html

if TYPE_CHECKING:
    import pandas

MAX_TALLIED = 20_000
"""Counting labels reads every result, so a larger run shows only its statuses."""


@dataclass(frozen=True)
class Summary:
    """What one invocation did."""

    counts: dict[str, int]
    """The status of each row that it was asked to run, once for each category."""
    spent: Usage = field(default_factory=Usage)
    """The calls that it really made."""
    cached_calls: int = 0
    stopped_by: str | None = None
    """The key of the budget that stopped it."""
    input_size: int = 0
    projection: Usage | None = None
    """After a sample: what the whole input should take."""
    projected_seconds: float | None = None
    saved: float = 0
    """The US dollars that prompt caching, batches and the flex tier took off `spent`."""
    awaited_calls: int = 0
    """The calls that are still in a provider's batches."""
    reports: dict[str, str] = field(default_factory=dict)
    """What backends say of how they ran their calls, by their names."""

    @property
    def complete(self) -> bool:
        """Whether every row is decided or undecided."""
        return self.counts.keys() <= {"decided", "undecided"}


@dataclass(frozen=True)
class OutcomeCount:
    """How many results ended one way."""

    status: Status
    label: str | None
    route: Route | None
    triage_label: str | None
    count: int


class Run:
    """A run folder. Iterate over it for export's rows: one for each item and category, in order."""

    def __init__(self, path: "str | Path | Run", summary: Summary | None = None) -> None:
        self.path: Path = path.path if isinstance(path, Run) else Path(path)
        self._only: str | None = path._only if isinstance(path, Run) else None
        self.summary = summary
        """Set on a run that `debate.run`, `debate.judge` or `debate.explain` returns."""
        if not Run.is_at(self.path):
            raise UsageError(f"There is no run at {self.path}. Give a folder made by `debate run`.")

    @staticmethod
    def is_at(path: Path) -> bool:
        return (path / RUN_FILE).is_file()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})" + (f".only({self._only!r})" if self._only else "")

    def _repr_html_(self) -> str:
        tallies = {task.name: _tally(self.only(task.name)) for task in self.tasks}
        return run_html(str(self.path), len(self), tallies, self)

    def __bool__(self) -> bool:
        """A run without items is still a run."""
        return True

    def __len__(self) -> int:
        items: int = sum(count for (count,) in self._query("SELECT count(*) FROM items"))
        return items and items * (1 if self.policy else len(self.tasks))

    def __iter__(self) -> Iterator[dict[str, Any]]:

        reviewed = {task.name: reviewed_labels(self.only(task.name)) for task in self.tasks}
        for row, results in self.all_records():
            labels = {name: each.get(row.id) for name, each in reviewed.items()}
            yield from post_rows(self.policy, self.tasks, row, results, labels)

    @cached_property
    def meta(self) -> dict[str, Any]:
        """Its `config`, models' `revisions` and `quantization`, and `triage` thresholds.

        A run that was made from another also has its `debate`'s config.
        """
        meta = {key: json.loads(value) for key, value in self._query("SELECT * FROM meta")}
        if not meta:
            raise UsageError(f"The run {self.path} is empty. Run its command again.")
        return meta

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        """One task for each category or rule of its policy."""
        tasks = (each for task in self._configured_tasks for each in task.categories())
        return tuple(task for task in tasks if self._only in (None, task.name))

    @property
    def policy(self) -> Task | None:
        """The task with `rules` that it debated, if any. `only` one rule has none."""
        first = self._configured_tasks[0]
        return first if first.rules and self._only is None else None

    @cached_property
    def _configured_tasks(self) -> list[Task]:
        return list(map(Task.model_validate, as_list(self.meta["config"]["task"])))

    @property
    def task(self) -> Task:
        """Its one task. Of a run with several, take `only` one first."""
        remedy = "Pick one with `debate export RUN --task NAME`, or with `Run.only(NAME)`."
        return sole_task(self.tasks, f"The run {self.path}", remedy)

    def only(self, task_name: str) -> "Run":
        """The same run, as if it had just this category."""
        names = [task.name for task in self.tasks]
        if task_name not in names:
            raise UsageError(f"{self.path} has no task '{task_name}'. {suggest(task_name, names)}")
        view = Run(self, self.summary)
        view._only, view.meta = task_name, self.meta
        return view

    def to_pandas(self) -> "pandas.DataFrame":
        """Export's rows as a frame, which is itself an input and a source for `evaluate`."""
        with needs_extra("pandas"):
            import pandas

        return pandas.DataFrame(list(self))

    def records(self) -> Iterator[tuple[Row, Result]]:
        """Each input row, with the task's own gold label, and its result, in input order."""
        task = self.task
        for row, results in self.all_records():
            yield task.with_own_gold(row), results[task.name]

    def all_records(self) -> Iterator[tuple[Row, dict[str, Result]]]:
        """Each input row with its results by task, in input order."""
        names = [task.name for task in self.tasks]
        result = ", (SELECT result FROM results WHERE item = id AND task = ?)"
        query = f"SELECT row{result * len(names)} FROM items ORDER BY position"
        for row, *stored in self._query(query, *names):
            results = (Result.model_validate_json(each or "{}") for each in stored)
            yield self.parse_row(row), dict(zip(names, results, strict=True))

    def statuses(self) -> dict[str, int]:
        """How many of its task's items have each status. It reads no result, so it is quick."""
        query = "SELECT status, count(*) FROM results WHERE task = ? GROUP BY 1"
        counts = dict(self._query(query, self.task.name))
        pending = len(self) - sum(counts.values())
        return counts | ({"pending": pending + counts.get("pending", 0)} if pending else {})

    def outcomes(self) -> list[OutcomeCount]:
        """Its task's stored results, counted by how they ended."""
        keys = ("label", "route", "triage.label")
        fields = ", ".join(f"json_extract(result, '$.{key}')" for key in keys)
        query = f"SELECT status, {fields}, count(*) FROM results WHERE task = ? GROUP BY 1, 2, 3, 4"
        return [OutcomeCount(*found) for found in self._query(query, self.task.name)]

    @property
    def version_note(self) -> str | None:
        """A remark for the user if its results come from several versions of the toolkit."""
        if not self.meta.get("upgraded"):
            return None
        query = (
            "SELECT coalesce(json_extract(result, '$.version'), '0.1.0'), count(*) FROM results "
            "WHERE status != 'failed' GROUP BY 1"
        )
        counts = [f"{count:,} from {version}" for version, count in self._query(query)]
        if len(counts) < 2:
            return None
        return (
            f"{self.path} mixes versions of the toolkit, whose prompts may differ: "
            f"{', '.join(counts)}. To redo it with this one, and pay only for the calls that have "
            f"changed, repeat its command with: -o NEW_RUN --cache {self.path}"
        )

    def parse_row(self, stored: str) -> Row:
        """Parse a row of the table `items`, with its pictures where they lie now."""
        return self._locator.row(stored)

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.path, self.meta.get("home"))

    def reasons(self) -> Iterator[tuple[Status, Doubt | None, str]]:
        """The status, doubt and reason of each result that has no verdict."""
        return self._query(
            "SELECT status, json_extract(result, '$.doubt'), "
            "coalesce(json_extract(result, '$.reason'), '') FROM results WHERE status != 'decided'"
        )

    def media_digests(self) -> dict[str, str]:
        """The `media_digest` that each item with pictures was judged with, by its id."""
        return dict(
            self._query("SELECT item, image_sha256 FROM results WHERE image_sha256 NOT NULL")
        )

    def pictures(self, row: Row) -> list[Image]:
        """Return what its models were shown of a row's files: pictures, frames and tiles."""
        files = [Image.from_path(local_path(self.path, name)) for name in row.images]
        made = stored_views(self.path, Item(id=row.id).with_images(files).media_digest)
        pairs = zip(files, made or [[]] * len(files), strict=True)
        return [view for file, views in pairs for view in views or [file]]

    def labelled_records(self) -> Iterator[tuple[Row, Result]]:
        """`records`, in which a person's review takes the place of the input's label."""
        reviewed = reviewed_labels(self)
        for row, result in self.records():
            label = reviewed.get(row.id)
            yield row if label is None else row.model_copy(update={"gold": label}), result

    def calls(self, result: Result) -> list[tuple[Request, Reply]]:
        """The prompts and replies behind a result."""
        found = self._query(
            "SELECT request, reply FROM json_each(?) AS wanted "
            "JOIN calls ON calls.key = wanted.value ORDER BY wanted.key",
            json.dumps(result.calls),
        )
        return [(Request.model_validate_json(q), Reply.model_validate_json(a)) for q, a in found]

    def _query(self, sql: str, *parameters: object) -> Iterator[Any]:
        with reading(self.path) as database:
            yield from database.stream(sql, parameters)


def as_run(source: object) -> Run | None:
    """The run that a source is or names, if any."""
    if isinstance(source, str | Path):
        return Run(source) if Run.is_at(Path(source)) else None
    return source if isinstance(source, Run) else None


def read_reviews(run: Run | str | Path) -> list[Review]:
    """Every review for the run's task, oldest first."""
    run = Run(run)
    with reading(run.path) as database:
        return standing_reviews(database, run.task)


def reviewed_labels(run: Run | str | Path) -> dict[str, str]:
    """Each reviewed item's id, with the label of its latest review that is still current."""
    run = Run(run)
    with reading(run.path) as database:
        return labels_of_run(database, run.task)


def _tally(run: Run) -> str:
    counts = Counter(run.statuses())
    if counts.total() <= MAX_TALLIED:
        counts.pop("decided", None)
        for outcome in run.outcomes():
            counts[outcome.label or ""] += outcome.count
        counts.pop("", None)
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common(MAX_SHOWN_ROWS))
