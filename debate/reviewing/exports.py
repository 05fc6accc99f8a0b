"""What people said about a run, as rows for `eval`, `train` and `rate`."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, TextIO

from debate.errors import UsageError, suggest
from debate.store.database import reading
from debate.store.export import check_destination, check_format, write_rows
from debate.store.reviews import labelled, select_history, standing_reviews
from debate.store.run import Run
from debate.store.study import Trial, read_participants

Rows = list[dict[str, Any]]
_ROW = (
    "SELECT row, json_extract(result, '$.text') FROM items "
    "LEFT JOIN results ON item = id AND task = ? WHERE id = ?"
)


def _labels(run: Run) -> Rows:
    """Make an input file. Each category's label is in the column that its task reads gold from."""
    columns = {task.name: [task.gold or "label"] for task in run.tasks}
    if len(columns) == 1:
        columns[run.task.name].append("label")
    blank = dict.fromkeys(column for each in columns.values() for column in each)
    rows: dict[str, dict[str, Any]] = {}
    with reading(run.path) as database:
        for task in run.tasks:
            for review in labelled(standing_reviews(database, task)):
                [(stored, lettering)] = database.execute(_ROW, [task.name, review.id])
                row = run.parse_row(stored)
                text = row.text or lettering or ""
                item = {"id": row.id, "reviewed_at": "", "image": row.image, "text": text}
                exported = rows.setdefault(row.id, item | blank)
                exported |= dict.fromkeys(columns[task.name], review.label)
                exported["reviewed_at"] = max(exported["reviewed_at"], review.time)
                exported |= {"images": list(row.images)} if row.more_images else {}
                exported |= {"options": row.options} if row.options else {}
    return list(rows.values())


def _history(run: Run) -> Rows:
    with reading(run.path) as database:
        acts = [act for task in run.tasks for act in select_history(database, task)]
    return [act.model_dump() for act in sorted(acts, key=lambda act: act.number)]


def _answers(run: Run) -> Iterator[tuple[str, int, Trial, dict[str, Any]]]:
    """Yield each answer in a study, after its participant's name, its number and its trial."""
    with reading(run.path) as database:
        for person in read_participants(database):
            for number, answer in person.answers.items():
                yield person.name, number, person.plan[number], answer


def _study(run: Run) -> Rows:
    return [
        {"participant": name, "trial": number + 1, "id": trial.id, "task": trial.task}
        | {"arguments": trial.arguments}
        | answer
        for name, number, trial, answer in _answers(run)
        if trial.explanation is None
    ]


def _ratings(run: Run) -> Rows:
    return [
        {"id": trial.id, "source": trial.source, "rater": name}
        | {"criterion": criterion, "score": score, "time": answer["time"]}
        for name, _, trial, answer in _answers(run)
        for criterion, score in answer.get("scores", {}).items()
    ]


KINDS: dict[str, Callable[[Run], Rows]] = {
    "labels": _labels,
    "history": _history,
    "study": _study,
    "ratings": _ratings,
}


def review_rows(run: Run | str | Path, what: str = "labels") -> Rows:
    """The current `labels`, the `history` of reviews, or a blind `study` and its `ratings`."""
    if what not in KINDS:
        raise UsageError(f"There is no export of '{what}'. {suggest(what, KINDS)}")
    return KINDS[what](Run(run))


def export_reviews(
    run: Run | str | Path,
    file: TextIO | str | Path,
    what: str = "labels",
    format: Literal["jsonl", "csv"] | None = None,
) -> None:
    """Write `review_rows`. The format is JSONL, unless the file is named `.csv`."""
    check_format(format)
    if not (rows := review_rows(run, what)):
        blind = " --blind" if what in ("study", "ratings") else ""
        command = f"debate view {Run(run).path}{blind}"
        raise UsageError(f"There is nothing to export as {what} yet. Start with: {command}")
    if isinstance(file, str | Path):
        check_destination(Path(file), format, _start_of(list(rows[0])[:6]))
    write_rows(rows, file, format)


def _start_of(columns: list[str]) -> re.Pattern[bytes]:
    """Match the start of a CSV or JSONL file whose first columns are these."""
    header = re.escape(",".join(columns))
    # A long text would push the keys after it past the part of the file that is read.
    early = takewhile(lambda name: name not in ("text", "comment"), columns)
    keys = ".*".join(re.escape(f"{json.dumps(name)}: ") for name in early)
    return re.compile(f"(\ufeff)?{header}|{{{keys}".encode())
