"""Pages from templates. Every value is escaped, and no template marks one as safe."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlunsplit

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError

from debate import Task, Turn

API_PREFIX = "/v1/"
STATIC = Path(__file__).with_name("static")


def link(path: str, *groups: Mapping[str, Any], **values: Any) -> str:
    """Ids go in the query, where any character is safe."""
    merged = {name: value for group in (*groups, values) for name, value in group.items()}
    query = urlencode({name: value for name, value in merged.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def address(request: Request) -> str:
    """The path and the query that were asked for."""
    return urlunsplit(
        ("", "", request.scope["path"], request.scope["query_string"].decode("latin-1"), "")
    )


def within_site(wanted: str) -> str:
    """Return an address that a form asks to go on to, unless it could lead to another site."""
    return wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"


@cache
def static(name: str) -> str:
    """An address that changes with the file, so that a browser may keep it."""
    return link(f"/static/{name}", v=zlib.crc32((STATIC / name).read_bytes()))


def tone(label: str | None, task: Task) -> str:
    """The class that colours a label."""
    if label is None or task.flagged is None:
        return "plain"
    return "flagged" if label == task.flagged else "clear"


def by_round(turns: tuple[Turn, ...]) -> list[tuple[int, list[Turn]]]:
    """Group turns by round. Where each side speaks once, it keeps to its own column."""
    order = list(dict.fromkeys(turn.speaker for turn in turns))
    rounds = [(number, list(group)) for number, group in groupby(turns, lambda turn: turn.round)]
    for _, group in rounds:
        if len({turn.speaker for turn in group}) == len(group) and all(t.stance for t in group):
            group.sort(key=lambda turn: order.index(turn.speaker))
    return rounds


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{round(value):,}"


def _dollars(value: float | None) -> str:
    if value is None:
        return "unknown"
    return f"${value:,.2f}" if value >= 0.1 or not value else f"${value:.5f}"


_templates = Environment(
    loader=PackageLoader("debate_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "link": link,
    "static": static,
    "tone": tone,
    "by_round": by_round,
    "zip": zip,
}
_templates.filters |= {"percent": _percent, "number": _number, "dollars": _dollars}
# Compiled now, so that the first page is as quick as the rest.
for _name in _templates.list_templates(["html"]):
    _templates.get_template(_name)


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {
        "site": request.app.state.site,
        "path": request.scope["path"],
        "address": address(request),
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(shared | values), status)


def wants_page(request: Request) -> bool:
    is_api = request.scope["path"].startswith(API_PREFIX)
    return not is_api and "text/html" in request.headers.get("accept", "")


def faults(errors: Sequence[Any]) -> str:
    """Name the fields that failed validation. Values are left out, since one may be an image."""
    found = (f"{'.'.join(map(str, e['loc']))[:80]}: {e['msg']}" for e in errors[:5])
    return "; ".join(fault.removeprefix(": ") for fault in found)


@contextmanager
def clients_fault() -> Iterator[None]:
    """Answer 422 if the block fails to validate what a client sent."""
    try:
        yield
    except ValidationError as error:
        raise HTTPException(422, faults(error.errors())) from None


def came_from(request: Request) -> str | None:
    """The page whose form was sent. Browsers name it only to its own site."""
    _, _, path = request.headers.get("referer", "").partition("//")[2].partition("/")
    return within_site(f"/{path}") if request.method == "POST" else None


def problem(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """An error as a page for a browser, and as JSON for a program."""
    message = message.encode(errors="replace").decode()
    if not wants_page(request):
        return JSONResponse({"detail": message}, status, headers)
    response = page(request, "problem", status, message=message, site=None, back=came_from(request))
    response.headers.update(headers or {})
    return response
