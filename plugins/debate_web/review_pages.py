"""The pages of the queue and of one item."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

import debate
from debate_web.pictures import picture
from debate_web.rendering import clients_fault, link, page
from debate_web.saliency import read_saliency
from debate_web.visitor import Visitor, visitor_of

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


def categories_of(queue: debate.ReviewQueue, id: str) -> dict[str, debate.QueueItem]:
    if not (categories := queue.item(id)):
        raise HTTPException(404, "The run has no item with that id.")
    return categories


def kept(filter: debate.QueueFilter) -> dict[str, Any]:
    """The part of an address that keeps a filter in force."""
    return filter.model_dump(exclude_defaults=True)


def frame(
    request: Request, queue: debate.ReviewQueue, filter: debate.QueueFilter
) -> dict[str, Any]:
    """Gather what every page of the review site shows around its own content."""
    visitor = visitor_of(request)
    return {
        "version": queue.version(),
        "tasks": queue.run.tasks,
        "rules": queue.run.policy.rules if queue.run.policy else {},
        "against": queue.names[1] if queue.against else None,
        "counts": queue.counts(),
        "filter": filter,
        "kept": kept(filter),
        "visitor": visitor,
        "seen_today": 0 if visitor.limit is None else len(queue.team.seen_today(visitor.name)),
        "last": _last_reviews(queue, visitor),
    }


def _last_reviews(queue: debate.ReviewQueue, visitor: Visitor) -> list[debate.Review]:
    """Find the reviews that a visitor's last press made, withdrew or restored."""
    found = []
    for act in filter(None, map(queue.review, visitor.last_acts)):
        review = queue.review(act.target) if act.target else act
        # Someone else may have changed it since, and then there is nothing to undo.
        if review and act.reviewer == visitor.name and review.stands == (act.act != "withdrawal"):
            found.append(review)
    return found


def take_next(
    request: Request,
    queue: debate.ReviewQueue,
    filter: debate.QueueFilter,
    reviewer: str,
    after: debate.QueueItem | None = None,
) -> tuple[str, str] | None:
    """Give a person the next free item, within their daily limit."""
    limit = visitor_of(request).limit
    within_limit = limit is None or len(queue.team.seen_today(reviewer)) < limit
    return queue.take(filter, reviewer, after, flagged_images=within_limit)


def address_of(key: tuple[str, str] | None, filter: debate.QueueFilter) -> str:
    """Link to an item under a category, or for None to the queue, which says that none is left."""
    if key is None:
        return link("/", kept(filter), finished=True)
    return link("/item", kept(filter), id=key[0], of=key[1])


@router.get("/")
def queue_page(
    request: Request,
    queue: Queue,
    filter: Filter,
    number: Annotated[int, Query(alias="page", ge=1, lt=2**31)] = 1,
    finished: bool = False,
) -> Response:
    shown = frame(request, queue, filter)
    items, total = queue.page(filter, number)
    pages = max(math.ceil(total / queue.page_size), 1)
    if number > pages:
        return RedirectResponse(link("/", kept(filter), page=pages), 303)
    labels = {label: None for task in queue.run.tasks for label in task.spellings()}
    shown |= {"items": items, "total": total, "number": number, "pages": pages, "labels": labels}
    return page(request, "queue", holders=queue.team.holders(), finished=finished, **shown)


@router.get("/next")
def next_item(request: Request, queue: Queue, filter: Filter) -> Response:
    """Open the first free item that needs a label, or else the first that has one."""
    if not (name := visitor_of(request).name):
        return RedirectResponse(link("/", kept(filter)), 303)
    key = take_next(request, queue, filter, name)
    if key is None and filter.review is None:
        key = take_next(request, queue, filter.model_copy(update={"review": "yes"}), name)
    return RedirectResponse(address_of(key, filter), 303)


@router.get("/item")
def item_page(
    request: Request, queue: Queue, filter: Filter, id: str, of: str | None = None
) -> Response:
    shown, categories = frame(request, queue, filter), categories_of(queue, id)
    item, name = categories[queue.task(of).name], shown["visitor"].name
    around = queue.neighbours(filter, item)
    return page(
        request,
        "item",
        item=item,
        categories=categories,
        agreed=_verdicts_to_agree_with(item, categories),
        holder=queue.team.hold(name, id) if name else None,
        around=around,
        page_number=around.before // queue.page_size + 1,
        saliency=read_saliency(queue.run, item),
        **shown,
    )


def _verdicts_to_agree_with(
    item: debate.QueueItem, categories: dict[str, debate.QueueItem]
) -> list[tuple[str, str, str, int]]:
    """List the verdicts on an item that no one has reviewed, starting with the one in view."""
    ordered = sorted(categories.values(), key=lambda each: each is not item)
    return [
        (each.task.name, each.result.label, each.content, each.last_act)
        for each in ordered
        if each.result.label is not None and each.reviewed is None
    ]


@router.get("/prompts")
def prompts_page(
    request: Request, queue: Queue, filter: Filter, id: str, of: str | None = None
) -> Response:
    # A policy's rules share one debate, whose calls are stored with the first rule.
    item = categories_of(queue, id)[queue.task(None if queue.run.policy else of).name]
    calls = queue.run.calls(item.result)
    return page(request, "prompts", item=item, calls=calls, **frame(request, queue, filter))


@router.get("/image")
def image(
    request: Request,
    queue: Queue,
    id: str,
    number: Number = 0,
    reviewer: str = "",
    blurred: bool = False,
) -> Response:
    items, visitor = list(categories_of(queue, id).values()), visitor_of(request)
    try:
        response = picture(items[0].image(number), blurred=blurred)
    except debate.ItemError as error:
        raise HTTPException(404, str(error)) from None
    if blurred or visitor.limit is None or not any(item.flagged for item in items):
        return response
    if not queue.team.may_see(reviewer or visitor.name, id, visitor.limit):
        raise HTTPException(
            403, f"You have reached your daily limit of {visitor.limit:,} flagged images."
        )
    return response


@router.get("/version")
def version(queue: Queue) -> Response:
    return PlainTextResponse(queue.version())
