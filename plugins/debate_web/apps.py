"""The three apps: review pages, a blind study, and the service with its review pages."""

import getpass
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

import debate
from debate_web import endpoints, review_pages, study_pages, summary_page
from debate_web.access import Access
from debate_web.gate import Gate
from debate_web.guard import COOKIE, Guard
from debate_web.metrics import Metrics
from debate_web.rendering import STATIC, faults, page, problem

SESSION_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Site:
    """What the frame around each page needs."""

    name: str
    serving: bool = False
    blind: bool = False


def view_app(queue: debate.ReviewQueue, access: Access, reviewer: str | None) -> FastAPI:
    app = _app(Site(queue.run.path.resolve().name), queue, review_pages.router, summary_page.router)
    app.state.reviewer = reviewer or app.state.reviewer
    return _guarded(app, access)


def study_app(study: debate.Study, queue: debate.ReviewQueue, access: Access) -> FastAPI:
    app = _app(Site("Blind study", blind=True), queue, study_pages.router)
    app.state.study = study
    return _guarded(app, access)


def service_app(service: debate.Service, queue: debate.ReviewQueue, access: Access) -> FastAPI:
    site = Site(queue.run.path.resolve().name, serving=True)
    app = _app(site, queue, review_pages.router, summary_page.router)
    app.state.service, app.state.metrics = service, Metrics(service)
    app.include_router(endpoints.router)
    app.add_middleware(Gate, service=service, metrics=app.state.metrics)
    return _guarded(app, access)


def _app(site: Site, queue: debate.ReviewQueue, *routers: APIRouter) -> FastAPI:
    app = FastAPI(
        title="debate serve",
        version=version("debate-toolkit"),
        # FastAPI's own API pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
        openapi_url="/openapi.json" if site.serving else None,
    )
    app.state.site, app.state.queue, app.state.reviewer = site, queue, ""
    with suppress(KeyError, OSError):
        app.state.reviewer = getpass.getuser()
    app.mount("/static", StaticFiles(directory=STATIC))
    for router in (_login, *routers):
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


_login = APIRouter()


@_login.get("/login")
def ask_for_token(request: Request) -> Response:
    return page(request, "login", wrong=False, site=None)


@_login.post("/login")
def take_token(request: Request, token: Annotated[str, Form()] = "") -> Response:
    access: Access = request.app.state.access
    if not access.admits(token.strip()):
        return page(request, "login", 401, wrong=True, site=None)
    response = RedirectResponse("/", 303)
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE, access.cookie, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax"
    )
    return response
