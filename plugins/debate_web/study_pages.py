"""A blind study. No page or address names an item, its verdict or an explanation's source."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

import debate
from debate_web.pictures import picture
from debate_web.rendering import link, page
from debate_web.review_pages import Number, Queue

router = APIRouter()


async def _study(request: Request) -> debate.Study:
    study: debate.Study = request.app.state.study
    return study


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0)


Study = Annotated[debate.Study, Depends(_study)]


@router.get("/")
def welcome_page(request: Request, study: Study) -> Response:
    return page(request, "welcome", task=study.run.task, trials=study.trials)


@router.post("/join")
def join(study: Study, name: Annotated[str, Form()] = "") -> Response:
    study.join(name)
    return RedirectResponse(link("/trial", name=name.strip()), 303)


@router.get("/trial")
def trial_page(request: Request, study: Study, queue: Queue, name: str) -> Response:
    if (progress := study.progress(name)) is None:
        return RedirectResponse("/", 303)
    if (trial := progress.next) is None:
        return page(request, "thanks")
    item = queue.item(trial.id)[trial.task]
    turns = debate.Transcript(item.turns if trial.arguments else ()).visible_to(debate.JUDGE)
    # A moderator's summary or a speaker's own answer would be a verdict.
    sided = tuple(turn for turn in turns if turn.stance) or turns
    return page(request, "trial", name=name, progress=progress, trial=trial, item=item, turns=sided)


@router.get("/image")
def image(study: Study, queue: Queue, name: str, blurred: bool = False) -> Response:
    progress = study.progress(name)
    if progress is None or progress.next is None:
        raise HTTPException(404, "There is no open question under that name.")
    return picture(queue.item(progress.next.id)[progress.next.task], blurred=blurred)


@router.post("/answer")
def answer(
    study: Study, name: str, trial: Number, form: Annotated[FormData, Depends(_form)]
) -> Response:
    scores = {
        field.removeprefix("score-"): int(str(value))
        for field, value in form.items()
        if field.startswith("score-") and value in tuple("12345")
    }
    study.answer(name, trial, str(form["label"]) if "label" in form else scores)
    return RedirectResponse(link("/trial", name=name), 303)
