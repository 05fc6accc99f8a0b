"""The queue, one item, and reviewing it."""

import math
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

import debate
from debate_web.pictures import picture
from debate_web.rendering import clients_fault, link, page
from debate_web.saliency import read_saliency

REVIEWER_COOKIE = "debate_reviewer"
YEAR_SECONDS = 365 * 24 * 3600

router = APIRouter()


async def _queue(request: Request) -> debate.ReviewQueue:
    queue: debate.ReviewQueue = request.app.state.queue
    return queue


async def _filter(request: Request) -> debate.QueueFilter:
    with clients_fault():
        return debate.QueueFilter.model_validate(dict(request.query_params))


Queue = Annotated[debate.ReviewQueue, Depends(_queue)]
Filter = Annotated[debate.QueueFilter, Depends(_filter)]
Number = Annotated[int, Query(ge=0, lt=2**31)]
Text = Annotated[str, Form()]


def _categories(queue: Queue, id: str) -> dict[str, debate.QueueItem]:
    if not (categories := queue.item(id)):
        raise HTTPException(404, "The run has no item with that id.")
    return categories


Categories = Annotated[dict[str, debate.QueueItem], Depends(_categories)]


async def _item(queue: Queue, categories: Categories, of: str | None = None) -> debate.QueueItem:
    return categories[queue.task(of).name]


Item = Annotated[debate.QueueItem, Depends(_item)]


def _shared(
    request: Request, queue: debate.ReviewQueue, filter: debate.QueueFilter, done: int
) -> dict[str, Any]:
    return {
        "tasks": queue.run.tasks,
        "against": queue.against.path.resolve().name if queue.against is not None else None,
        "filter": filter,
        "kept": filter.model_dump(exclude_defaults=True),
        "done": queue.review(done) if done else None,
        "reviewer": _reviewer(request),
        "version": queue.version(),
    }


def _reviewer(request: Request) -> str:
    return unquote(request.cookies.get(REVIEWER_COOKIE, "")) or request.app.state.reviewer


@router.get("/")
def queue_page(
    request: Request,
    queue: Queue,
    filter: Filter,
    number: Annotated[int, Query(alias="page", ge=1, lt=2**31)] = 1,
    done: Number = 0,
) -> Response:
    shared = _shared(request, queue, filter, done)
    items, total = queue.page(filter, number)
    pages = max(math.ceil(total / queue.page_size), 1)
    if number > pages:
        return RedirectResponse(link("/", shared["kept"], page=pages), 303)
    labels = {label: None for task in queue.run.tasks for label in task.spellings()}
    shared |= {"items": items, "total": total, "number": number, "pages": pages}
    return page(request, "queue", counts=queue.counts(), labels=labels, **shared)


@router.get("/item")
def item_page(
    request: Request,
    queue: Queue,
    filter: Filter,
    categories: Categories,
    item: Item,
    done: Number = 0,
) -> Response:
    around = queue.neighbours(filter, item)
    return page(
        request,
        "item",
        item=item,
        categories=categories,
        around=around,
        page_number=around.before // queue.page_size + 1,
        saliency=read_saliency(queue.run, item),
        **_shared(request, queue, filter, done),
    )


@router.get("/prompts")
def prompts_page(request: Request, queue: Queue, item: Item) -> Response:
    return page(request, "prompts", item=item, calls=queue.run.calls(item.result))


@router.get("/image")
def image(item: Item, blurred: bool = False) -> Response:
    return picture(item, blurred=blurred)


@router.get("/version")
def version(queue: Queue) -> Response:
    return PlainTextResponse(queue.version())


@router.post("/review")
def review(
    request: Request,
    queue: Queue,
    filter: Filter,
    item: Item,
    content: Text,
    label: Text = "",
    answer: Text = "",
    comment: Text = "",
) -> Response:
    """A label moves on to the next item, and a comment alone stays."""
    added = debate.add_review(
        queue.run.only(item.task.name),
        item.row.id,
        label or answer.strip() or None,
        comment=comment.replace("\r\n", "\n"),
        reviewer=_reviewer(request),
        content=content,
    )
    kept = filter.model_dump(exclude_defaults=True) | {"done": added.number}
    following = queue.neighbours(filter, item).next if added.label else (added.id, added.task)
    if following is None:
        return RedirectResponse(link("/", kept), 303)
    return RedirectResponse(link("/item", kept, id=following[0], of=following[1]), 303)


@router.post("/withdraw")
def withdraw(queue: Queue, filter: Filter, number: Number) -> Response:
    if (found := queue.review(number)) is None:
        raise HTTPException(404, "There is no such review. It may have been withdrawn already.")
    debate.withdraw_review(queue.run, number)
    kept = filter.model_dump(exclude_defaults=True)
    return RedirectResponse(link("/item", kept, id=found.id, of=found.task), 303)


@router.post("/reviewer")
def name_reviewer(name: Annotated[str, Form(max_length=100)] = "") -> Response:
    response = RedirectResponse("/", 303)
    response.set_cookie(REVIEWER_COOKIE, quote(name.strip()), YEAR_SECONDS, httponly=True)
    return response
