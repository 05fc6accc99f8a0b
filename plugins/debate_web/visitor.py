"""What a browser remembers of its moderator: their name, their daily limit and their last act."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from fastapi import Request, Response

import debate

LIMIT_COOKIE = "debate_limit"
YEAR_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Visitor:
    name: str
    """Empty on a shared server, until they give one."""
    limit: int | None
    """How many flagged items' images they are willing to see in a day."""
    last_acts: list[int]
    """The numbers of the acts that their last press made."""


def visitor_of(request: Request) -> Visitor:
    cookies = request.cookies
    limit = cookies.get(LIMIT_COOKIE, "")
    return Visitor(
        name=unquote(cookies.get(_name_cookie(request), "")) or request.app.state.site.reviewer,
        limit=int(limit) if re.fullmatch("[0-9]{1,9}", limit) else None,
        last_acts=list(map(int, re.findall("[0-9]{1,9}", cookies.get(_act_cookie(request), "")))),
    )


def remember_settings(request: Request, response: Response, name: str, limit: int | None) -> None:
    name = quote(" ".join(name.split()))
    set_cookie(request, response, _name_cookie(request), name, YEAR_SECONDS)
    set_cookie(request, response, LIMIT_COOKIE, "" if limit is None else str(limit), YEAR_SECONDS)


def remember_acts(request: Request, response: Response, acts: list[debate.Review]) -> None:
    set_cookie(request, response, _act_cookie(request), "-".join(str(a.number) for a in acts))


def forget(request: Request, response: Response) -> None:
    for name in (_name_cookie(request), _act_cookie(request), LIMIT_COOKIE):
        response.delete_cookie(name)


def set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int | None = None
) -> None:
    """Set a cookie that scripts can't read, and that needs TLS if the form was sent over it."""
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


# A browser sends its cookies to every port of a host, so these are named for what they apply to.


def _name_cookie(request: Request) -> str:
    return f"debate_name_{debate.digest(request.app.state.site.reviewer)[:8]}"


def _act_cookie(request: Request) -> str:
    return f"debate_act_{debate.digest(str(request.app.state.queue.run.path.resolve()))[:8]}"
