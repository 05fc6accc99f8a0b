"""Signing in and out, and the one address that answers without a token."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from debate_web import visitor
from debate_web.access import Access
from debate_web.rendering import page, within_site

SESSION_SECONDS = 30 * 24 * 3600

router = APIRouter()


@router.api_route("/live", methods=["GET", "HEAD"])
async def live() -> Response:
    return Response("ok\n", media_type="text/plain")


@router.get("/login")
def ask_for_token(request: Request, next: str = "/") -> Response:
    return page(request, "login", wrong=False, next=next, site=None)


@router.post("/login")
def take_token(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    access: Access = request.app.state.access
    if not access.admits(token.strip()):
        return page(request, "login", 401, wrong=True, next=next, site=None)
    response = RedirectResponse(within_site(next), 303)
    visitor.set_cookie(request, response, access.cookie_name, access.cookie, SESSION_SECONDS)
    return response
