"""How a run is doing: against gold and reviews, against another run, and in a blind study."""

from collections import Counter
from statistics import fmean
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

import debate
from debate_web.rendering import link, page
from debate_web.review_pages import Filter, Queue, frame, kept

MAX_LABELS = 30

router = APIRouter()


@router.get("/summary")
def summary_page(
    request: Request,
    queue: Queue,
    filter: Filter,
    of: str | None = None,
    reviews_only: bool = False,
) -> Response:
    shown, chosen = frame(request, queue, filter), queue.task(of or filter.task)
    tally = queue.tally(chosen.name, reviews_only=reviews_only)
    # Open answers may need a grader, and scores have other measures.
    scored = chosen.labels != "open" and not chosen.scale
    bins = tally.calibration if scored else []
    return page(
        request,
        "summary",
        task=chosen,
        reviews_only=reviews_only,
        tally=tally,
        usage=queue.tally().usage if queue.run.policy else tally.usage,
        confusion=_matrix(tally.confusion, chosen) if scored else None,
        agreement=_matrix(tally.reviews, chosen),
        versus=_matrix(tally.versus, chosen),
        bins=bins,
        gap=fmean([abs(b.stated - b.right) for b in bins], [b.n for b in bins]) if bins else None,
        # A service updates this while it runs, so it is read afresh.
        drift=debate.Run(queue.run.path).meta.get("drift"),
        triage=_triage(queue.run, chosen),
        study=_study(queue.run, chosen),
        **shown,
    )


@router.post("/remove-participant")
def remove_participant(
    request: Request,
    queue: Queue,
    filter: Filter,
    name: Annotated[str, Form()],
    confirmed: Annotated[bool, Form()] = False,
) -> Response:
    back = link("/summary", kept(filter))
    if not confirmed:
        return page(request, "remove", name=name, back=back, **frame(request, queue, filter))
    debate.remove_participant(queue.run, name)
    return RedirectResponse(back, 303)


def _matrix(counts: Counter[Any], task: debate.Task) -> dict[str, Any] | None:
    """Lay out counts of pairs of labels as a table. None stands for no verdict."""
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


def _study(run: debate.Run, task: debate.Task) -> dict[str, Any] | None:
    """Mark each participant's labels, without and with the arguments.

    They are held against the gold labels, or against the judge's verdicts if there are none.
    """
    if not (participants := debate.study_participants(run)):
        return None
    answers = [row for row in debate.review_rows(run, "study") if row["task"] == task.name]
    truth = "gold" if any(answer["gold"] is not None for answer in answers) else "verdict"
    marks: dict[str, dict[bool, list[bool]]] = {n: {False: [], True: []} for n in participants}
    for answer in answers:
        if (right := answer.get(truth)) is not None:
            same = task.same_answer(answer["label"], right)
            marks[answer["participant"]][answer["arguments"]].append(same)
    return {"participants": participants, "marks": marks, "truth": truth}
