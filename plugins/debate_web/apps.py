"""The three apps: review pages, a blind study, and the service with its review pages."""

import getpass
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import debate
from debate_web import endpoints, review_acts, review_pages, sign_in, study_pages, summary_page
from debate_web.access import Access
from debate_web.gate import Gate
from debate_web.guard import Guard
from debate_web.metrics import Metrics
from debate_web.rendering import STATIC, faults, problem

_REVIEWING = review_pages.router, review_acts.router, summary_page.router


@dataclass(frozen=True)
class Site:
    """What the frame around each page needs."""

    name: str
    reviewer: str = ""
    """The name of a visitor who gives none. If it is empty, they are asked for one."""
    shared: bool = False
    """Whether visitors sign in."""
    serving: bool = False


def view_app(queue: debate.ReviewQueue, access: Access, reviewer: str | None) -> FastAPI:
    app = _app(_review_site(queue, access, reviewer), *_REVIEWING)
    app.state.queue = queue
    return _guarded(app, access)


def study_app(study: debate.Study, access: Access) -> FastAPI:
    app = _app(Site("Blind study"), study_pages.router)
    app.state.study = study
    return _guarded(app, access)


def service_app(service: debate.Service, queue: debate.ReviewQueue, access: Access) -> FastAPI:
    app = _app(replace(_review_site(queue, access, None), serving=True), *_REVIEWING)
    app.state.queue, app.state.service, app.state.metrics = queue, service, Metrics(service)
    app.include_router(endpoints.router)
    app.add_middleware(Gate, service=service, metrics=app.state.metrics)
    return _guarded(app, access)


def _review_site(queue: debate.ReviewQueue, access: Access, reviewer: str | None) -> Site:
    """Describe the review pages. The server's login names a visitor only if it isn't shared."""
    if not (reviewer or access.token):
        with suppress(KeyError, OSError):
            reviewer = getpass.getuser()
    return Site(queue.names[0], " ".join((reviewer or "").split()), access.token is not None)


def _app(site: Site, *routers: APIRouter) -> FastAPI:
    app = FastAPI(
        title="debate serve",
        version=version("debate-toolkit"),
        # FastAPI's own API pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
        openapi_url="/openapi.json" if site.serving else None,
    )
    app.state.site = site
    app.mount("/static", StaticFiles(directory=STATIC))
    for router in (sign_in.router, *routers):
        app.include_router(router, include_in_schema=False)
    for kind in (debate.DebateError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _answer_error)
    return app


def _guarded(app: FastAPI, access: Access) -> FastAPI:
    app.state.access = access
    app.add_middleware(Guard, access=access)
    return app


async def _answer_error(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(request, error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(request, 422, faults(error.errors()))
        case debate.QueueFull():
            return problem(request, 429, str(error), {"retry-after": str(error.retry_after)})
        case debate.IdTaken():
            return problem(request, 409, str(error))
        case debate.UsageError() | debate.ItemError():
            return problem(request, 422, str(error))
        case ClientDisconnect():
            return problem(request, 400, "The request was cut short.")
    return problem(request, 503, str(error))
