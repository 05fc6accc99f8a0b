"""A blind study. Its pages are given a `Question`, which holds only what may be shown."""

from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, ConfigDict, Field

import debate
from debate_web.pictures import picture
from debate_web.rendering import link, page
from debate_web.review_pages import Number

router = APIRouter()


class ShownTask(NamedTuple):
    """What a participant may see of the task."""

    question: str
    policy: str
    flagged: str | None


class Answer(BaseModel):
    """A participant's form. Ratings come as further fields, named `score-CRITERION`."""

    model_config = ConfigDict(extra="allow")

    name: str
    trial: int = Field(ge=0)
    key: str = ""
    again: bool = False
    label: str | None = None

    def scores(self) -> dict[str, int]:
        given = (self.model_extra or {}).items()
        return {name.removeprefix("score-"): int(v) for name, v in given if v in tuple("12345")}


async def _study(request: Request) -> debate.Study:
    study: debate.Study = request.app.state.study
    return study


Study = Annotated[debate.Study, Depends(_study)]


def _asked(study: debate.Study) -> ShownTask:
    task = study.run.task
    return ShownTask(task.question, task.policy, task.flagged)


def _welcome(request: Request, study: debate.Study, taken: str | None) -> Response:
    rated = [bool(trial.explanation) for trial in study.trials if trial.id]
    sizes = {"labelled": rated.count(False), "rated": rated.count(True)}
    status = 409 if taken else 200
    return page(request, "welcome", status, task=_asked(study), taken=taken, **sizes)


@router.get("/")
def welcome_page(request: Request, study: Study) -> Response:
    return _welcome(request, study, None)


@router.post("/join")
def join(request: Request, study: Study, name: Annotated[str, Form()] = "") -> Response:
    if (progress := study.progress(name)) and progress.next is None:
        return _welcome(request, study, name)
    study.join(name)
    return RedirectResponse(link("/trial", name=name.strip()), 303)


@router.get("/trial")
def trial_page(
    request: Request, study: Study, name: str, back: int | None = None, stale: bool = False
) -> Response:
    """Show a participant's next question, or with `back` the one that they answered last."""
    if (progress := study.progress(name)) is None:
        return RedirectResponse("/", 303)
    number = back if back is not None and back == progress.previous else progress.done
    shown: dict[str, Any] = {"name": name, "previous": progress.previous, "stale": stale}
    if (trial := study.question(name, number)) is None:
        return page(request, "thanks", **shown)
    shown |= {
        "task": _asked(study),
        "trial": trial,
        "total": progress.total,
        "again": number < progress.done,
    }
    return page(request, "trial", **shown)


@router.get("/image")
def image(
    study: Study, name: str, trial: Number, key: str = "", number: Number = 0, blurred: bool = False
) -> Response:
    try:
        return picture(study.picture(name, trial, key, number), blurred=blurred, pixels_only=True)
    except debate.ItemError:
        # The error names the file, and its path may hold the id or the label.
        raise HTTPException(404, "This image can't be shown just now.") from None


@router.post("/answer")
def answer(study: Study, form: Annotated[Answer, Form()]) -> Response:
    given = form.scores() if form.label is None else form.label
    taken = study.answer(form.name, form.trial, given, again=form.again, key=form.key)
    return RedirectResponse(link("/trial", name=form.name, stale=None if taken else True), 303)
