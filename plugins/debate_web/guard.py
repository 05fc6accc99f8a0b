"""What every request passes first: Host, Origin, token, and limits on its body."""

import asyncio
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from debate_web.access import Access
from debate_web.rendering import API_PREFIX, address, came_from, link, problem, wants_page

MAX_UPLOAD_BYTES = 20 * 2**20
MAX_FORM_BYTES = 2**17
BODY_SECONDS = 60

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    # With no referrer at all, a browser would send `Origin: null` from our own forms.
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}


class Guard:
    """Middleware that refuses what may not reach the app, and sets the security headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        # No meme or review is left in a browser's cache.
        keep = "max-age=86400" if scope["path"].startswith("/static/") else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | {"cache-control": keep})
            await send(message)

        limit = MAX_UPLOAD_BYTES if scope["path"].startswith(API_PREFIX) else MAX_FORM_BYTES
        app = self._refusal(Request(scope), limit) or self._app
        await app(scope, _limited(receive, limit), send_with_headers)

    def _refusal(self, request: Request, limit: int) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if path == "/live":
            return None
        if not self._access.answers_to(headers.get("host", "")):
            remedy = "To use that name, start the server with --allow-host NAME."
            return problem(request, 400, f"The Host header is not this server's. {remedy}")
        if _is_from_elsewhere(request):
            return problem(request, 403, "Pages on other sites may not use this server.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token if scheme.lower() == "bearer" else ""
        is_open = path == "/login" or path.startswith("/static/")
        cookie = request.cookies.get(self._access.cookie_name, "")
        if not (is_open or self._access.admits(token, cookie)):
            if wants_page(request):
                wanted = came_from(request) or address(request)
                return RedirectResponse(link("/login", next=None if wanted == "/" else wanted), 303)
            message = "Send the server's token, as the header Authorization: Bearer TOKEN."
            return problem(request, 401, message, {"www-authenticate": "Bearer"})
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            return problem(request, 413, _too_large(limit))
        return None


def _is_from_elsewhere(request: Request) -> bool:
    headers = request.headers
    if (origin := headers.get("origin")) is not None:
        try:
            return urlsplit(origin).netloc.lower() != headers["host"].lower()
        except ValueError:
            return True
    follows_a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_a_link


def _limited(receive: Receive, limit: int) -> Receive:
    """Wrap `receive` so that a body fails once it is too large or too slow to arrive."""
    deadline: float | None = asyncio.get_running_loop().time() + BODY_SECONDS
    size = 0

    async def receive_within_limits() -> Message:
        nonlocal size, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"The request took over {BODY_SECONDS} s to arrive.") from None
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, _too_large(limit))
        deadline = deadline if message.get("more_body") else None
        return message

    return receive_within_limits


def _too_large(limit: int) -> str:
    size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} KB"
    return f"The request is over the limit of {size}. Send less, or scale the image down."
