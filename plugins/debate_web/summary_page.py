"""How a run is doing: against gold and reviews, against another run, and in a blind study."""

from collections import Counter
from statistics import fmean
from typing import Any

from fastapi import APIRouter, Request, Response

import debate
from debate_web.rendering import page
from debate_web.review_pages import Queue

MAX_LABELS = 30

router = APIRouter()


@router.get("/summary")
def summary_page(
    request: Request, queue: Queue, task: str | None = None, reviews_only: bool = False
) -> Response:
    version, chosen = queue.version(), queue.task(task)
    tally = queue.tally(task, reviews_only=reviews_only)
    # Open answers that differ as text may both be right, which takes `debate eval` to say.
    scored = chosen.labels != "open"
    bins = tally.calibration if scored else []
    return page(
        request,
        "summary",
        version=version,
        task=chosen,
        tasks=queue.run.tasks,
        against=None if queue.against is None else queue.against.path.resolve().name,
        reviews_only=reviews_only,
        tally=tally,
        confusion=_matrix(tally.confusion, chosen) if scored else None,
        agreement=_matrix(tally.reviews, chosen),
        versus=_matrix(tally.versus, chosen),
        bins=bins,
        gap=fmean([abs(b.stated - b.right) for b in bins], [b.n for b in bins]) if bins else None,
        triage=_triage(queue.run, chosen),
        study=_study(queue.run, chosen),
    )


def _matrix(counts: Counter[Any], task: debate.Task) -> dict[str, Any] | None:
    """Counts of pairs of labels as a table. None stands for no verdict."""
    if not counts:
        return None
    occurring = sorted({label for pair in counts for label in pair if label is not None})
    labels = list(dict.fromkeys([*task.spellings(), *occurring]))[:MAX_LABELS]
    return {
        "rows": [*labels, None] if any(row is None for row, _ in counts) else labels,
        "columns": [*labels, None] if any(column is None for _, column in counts) else labels,
        "counts": counts,
        "total": counts.total(),
        "same": sum(count for (row, column), count in counts.items() if row == column),
    }


def _triage(run: debate.Run, task: debate.Task) -> dict[str, Any] | None:
    """The category's limits, and the thresholds that they led to."""
    if (thresholds := run.meta.get("triage", {}).get(task.name)) is None:
        return None
    sections = (each for each in run.meta["config"]["triage"] if each["task"] in (None, task.name))
    return dict(next(sections) | thresholds)


def _study(run: debate.Run, task: debate.Task) -> dict[str, dict[bool, list[bool]]]:
    """For each participant, which answers were right without and with the arguments."""
    found: dict[str, dict[bool, list[bool]]] = {}
    for answer in debate.review_rows(run, "study"):
        if answer["task"] == task.name and answer["gold"] is not None:
            marks = found.setdefault(answer["participant"], {False: [], True: []})
            marks[answer["arguments"]].append(answer["label"] == answer["gold"])
    return found
