"""What a moderator does. Each act's form names its item and its author, as the page showed them."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

import debate
from debate_web import visitor
from debate_web.rendering import clients_fault, page, within_site
from debate_web.review_pages import Filter, Queue, address_of, categories_of, frame, take_next

router = APIRouter()

ActNumber = Annotated[int, Field(ge=0, lt=2**31)]
_AGREED = TypeAdapter(list[tuple[str, str | None, str, ActNumber]])


def _as_written(text: str) -> str:
    """Undo a browser's change to the line breaks in a form."""
    return text.replace("\r\n", "\n")


class Act(BaseModel):
    id: Annotated[str, AfterValidator(_as_written)]
    reviewer: str = Field(min_length=1, max_length=100)


class Labelling(Act):
    of: str
    content: str
    seen: ActNumber = 0
    label: str = ""
    answer: str = ""
    comment: str = ""
    settles: bool = False
    agreed: str = ""
    """To agree in several categories at once: JSON with each `of`, `label`, `content`, `seen`."""


class Change(Act):
    number: list[ActNumber] = Field(min_length=1)
    confirmed: bool = False


class Settings(BaseModel):
    name: str = Field("", max_length=100)
    limit: str = Field("", pattern="^[0-9]{0,9}$")
    next: str = "/"


@router.post("/review")
def review(
    request: Request, queue: Queue, filter: Filter, form: Annotated[Labelling, Form()]
) -> Response:
    """Store a review. A label moves on to the next free item, unless it clashes with another's."""
    label = form.label or form.answer.strip() or None
    with clients_fault():
        agreed = _AGREED.validate_json(form.agreed or "[]")
    entries = agreed or [(form.of, label, form.content, form.seen)]
    comments = {entries[0][0]: _as_written(form.comment)}
    added = [
        debate.add_review(
            queue.run.only(task),
            form.id,
            label,
            comment=comments.get(task, ""),
            reviewer=form.reviewer,
            settles=form.settles and not agreed,
            content=content,
            seen=seen,
        )
        for task, label, content, seen in entries
    ]
    categories = categories_of(queue, form.id)
    staying = [r.task for r in added if r.label is None or categories[r.task].disagreement]
    if staying:
        return _after(request, added, address_of((form.id, staying[0]), filter))
    following = take_next(request, queue, filter, form.reviewer, categories[added[0].task])
    return _after(request, added, address_of(following, filter))


@router.post("/withdraw")
def withdraw(
    request: Request, queue: Queue, filter: Filter, form: Annotated[Change, Form()]
) -> Response:
    """Withdraw reviews. If one is another person's, ask first."""
    reviews = _named(queue, form)
    back = address_of((form.id, reviews[0].task), filter)
    if not form.confirmed and any(review.reviewer != form.reviewer for review in reviews):
        shown = frame(request, queue, filter)
        return page(request, "withdraw", form=form, reviews=reviews, back=back, **shown)
    standing = (review.number for review in reviews if review.stands)
    acts = [debate.withdraw_review(queue.run, n, reviewer=form.reviewer) for n in standing]
    return _after(request, acts, back)


@router.post("/restore")
def restore(
    request: Request, queue: Queue, filter: Filter, form: Annotated[Change, Form()]
) -> Response:
    reviews = _named(queue, form)
    withdrawn = (review.number for review in reviews if not review.stands)
    acts = [debate.restore_review(queue.run, n, reviewer=form.reviewer) for n in withdrawn]
    return _after(request, acts, address_of((form.id, reviews[0].task), filter))


@router.post("/hold")
def hold(queue: Queue, form: Annotated[Act, Form()]) -> Response:
    """Keep an item for the person whose page is open, or say who else has it."""
    categories_of(queue, form.id)
    return JSONResponse({"holder": queue.team.hold(form.reviewer, form.id)})


@router.post("/leave", status_code=204)
def leave(queue: Queue, form: Annotated[Act, Form()]) -> None:
    queue.team.leave(form.reviewer, form.id)


@router.post("/reviewer")
def change_settings(request: Request, queue: Queue, form: Annotated[Settings, Form()]) -> Response:
    queue.team.leave(visitor.visitor_of(request).name)
    response = RedirectResponse(within_site(form.next), 303)
    visitor.remember_settings(request, response, form.name, int(form.limit) if form.limit else None)
    return response


@router.post("/logout")
def sign_out(request: Request, queue: Queue) -> Response:
    queue.team.leave(visitor.visitor_of(request).name)
    response = RedirectResponse("/login", 303)
    response.delete_cookie(request.app.state.access.cookie_name)
    visitor.forget(request, response)
    return response


def _named(queue: debate.ReviewQueue, form: Change) -> list[debate.Review]:
    """Find the reviews that a form names. After an erasure, a number may be another item's."""
    found = filter(None, map(queue.review, dict.fromkeys(form.number)))
    if not (reviews := [r for r in found if (r.id, r.act) == (form.id, "review")]):
        raise HTTPException(404, "That item has no such review.")
    return reviews


def _after(request: Request, acts: list[debate.Review], address: str) -> Response:
    response = RedirectResponse(address, 303)
    if acts:
        visitor.remember_acts(request, response, acts)
    return response
