"""The HTTP API of `debate serve`."""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.datastructures import UploadFile

import debate
from debate_web import schemas
from debate_web.rendering import clients_fault, page
from debate_web.review_pages import Filter, Queue, frame

Model = TypeVar("Model", bound=BaseModel)
Rows = list[dict[str, Any]]

FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")
REFUSALS = schemas.problems(400, 408, 409, 413, 415, 422, 429, 503)
ONE_ITEM = schemas.request_body(batch=False)

router = APIRouter()


async def _service(request: Request) -> debate.Service:
    service: debate.Service = request.app.state.service
    return service


Service = Annotated[debate.Service, Depends(_service)]


@router.post(
    "/v1/judge",
    response_model=schemas.Row | list[schemas.Row],
    responses=REFUSALS,
    openapi_extra=ONE_ITEM,
)
async def judge(request: Request, service: Service) -> Response:
    """Judge one item. The reply is its row, or a list of rows if there are several categories."""
    [job] = await service.submit([await _submission(request)])
    return _reply(await _rows(request, job))


@router.post(
    "/v1/batch",
    response_model=schemas.Results,
    responses=REFUSALS,
    openapi_extra=schemas.request_body(batch=True),
)
async def batch(request: Request, service: Service) -> Response:
    """Judge several items. They are all taken, or all refused."""
    items = (await _json(request, schemas.Batch)).items
    jobs = await service.submit([item.submission() for item in items])
    return JSONResponse({"results": [row for job in jobs for row in await _rows(request, job)]})


@router.post(
    "/v1/stream",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}} | REFUSALS,
    openapi_extra=ONE_ITEM,
)
async def stream(request: Request, service: Service) -> Response:
    """Judge one item, as server-sent events: each `turn`, then a `result` for each category.

    If judging stops, the last event is `error`.
    """
    [job] = await service.submit([await _submission(request)])

    async def events() -> AsyncIterator[str]:
        try:
            async for task, turn in job.turns():
                yield _event("turn", {"task": task} | turn.model_dump(mode="json"))
            for row in await _rows(request, job):
                yield _event("result", row)
        except HTTPException as error:
            yield _event("error", {"detail": error.detail})
        except debate.DebateError as error:
            yield _event("error", {"detail": str(error)})

    # The header keeps nginx from holding the events back.
    return StreamingResponse(events(), 200, {"x-accel-buffering": "no"}, "text/event-stream")


@router.get(
    "/v1/result",
    response_model=schemas.Row | list[schemas.Row],
    responses=schemas.problems(404, 422),
)
async def result(service: Service, id: str) -> Response:
    """What `/v1/judge` gave for an id."""
    if not (rows := service.stored(id)):
        raise HTTPException(404, "No item with that id has been judged.")
    return _reply(rows)


@router.delete("/v1/result", status_code=204, responses=schemas.problems(404, 422, 503))
async def erase(service: Service, id: str) -> None:
    """Erase an item for good: its row, files, model calls, reviews and study answers."""
    if not await service.erase([id]):
        raise HTTPException(404, "No item with that id has been judged.")


@router.get("/health", responses=schemas.problems(503))
async def health(service: Service) -> schemas.Health:
    """Answers once the backends have started, while the budget lasts and the disk has room."""
    service.check_budget()
    if service.problem:
        raise HTTPException(503, service.problem)
    return schemas.Health(status="ok", load=service.load, capacity=service.capacity)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@router.get("/docs", include_in_schema=False)
def docs_page(request: Request, queue: Queue, filter: Filter) -> Response:
    api, url = request.app.openapi(), str(request.base_url).rstrip("/")
    return page(request, "docs", api=api, url=url, **frame(request, queue, filter))


async def _rows(request: Request, job: debate.Job) -> Rows:
    try:
        rows = await job.rows()
    except debate.UsageError as error:
        # The request passed its checks, so the fault is in the server's config.
        raise HTTPException(503, str(error)) from None
    request.app.state.metrics.count_rows(rows)
    return rows


def _reply(rows: Rows) -> Response:
    return JSONResponse(rows if len(rows) > 1 else rows[0])


def _event(name: str, data: dict[str, Any]) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _json(request: Request, model: type[Model]) -> Model:
    if _media_type(request) != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    with clients_fault():
        return model.model_validate_json(await request.body())


async def _submission(request: Request) -> debate.Submission:
    if _media_type(request) == "application/json":
        return (await _json(request, schemas.Item)).submission()
    if _media_type(request) not in FORMS:
        raise HTTPException(415, "Send JSON, or a form, as in: curl -F image=@meme.png.")
    most_fields = len(schemas.Item.model_fields)
    async with request.form(max_files=schemas.MAX_FILES, max_fields=most_fields) as form:
        uploads = [file for name in schemas.FILE_FIELDS for file in form.getlist(name) if file]
        fields = {name: value for name, value in form.items() if name not in schemas.FILE_FIELDS}
        files = [upload for upload in uploads if isinstance(upload, UploadFile)]
        if files != uploads or any(isinstance(value, UploadFile) for value in fields.values()):
            raise debate.UsageError(
                f"'image' and 'images' must be files, and no other field may be, as in: "
                f"curl -F image=@meme.png. {schemas.NO_PATHS}"
            )
        with clients_fault():
            item = schemas.Item.model_validate(fields)
        # A browser's form with no file chosen sends one with neither a name nor bytes.
        return item.submission([await file.read() for file in files if file.filename or file.size])
