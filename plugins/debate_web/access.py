"""Who may reach a server: the names that it answers to, and its token."""

import hmac
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from debate import UsageError
from debate_web.defaults import TOKEN_VARIABLE

MIN_TOKEN_CHARACTERS = 16
_MAKE_ONE = f"export {TOKEN_VARIABLE}=$(python -c 'import secrets; print(secrets.token_urlsafe())')"


@dataclass(frozen=True)
class Access:
    """The host names that a server answers to, and the token that it asks for."""

    names: frozenset[str]
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, host: str, allow_hosts: Sequence[str] = (), token: str | None = None) -> "Access":
        """Check a server's options. Other machines get in only with a token, even by proxy."""
        token = token or os.environ.get(TOKEN_VARIABLE) or None
        names = frozenset({host.lower(), *map(_name, allow_hosts)})
        if token is None and (others := [name for name in names if not _is_loopback(name)]):
            raise UsageError(
                f"Other machines could reach '{others[0]}', so it needs a token. "
                f"Make one first: {_MAKE_ONE}"
            )
        if token and not (len(token) >= MIN_TOKEN_CHARACTERS and token.isascii()):
            raise UsageError(
                f"The token must be at least {MIN_TOKEN_CHARACTERS} ASCII characters. "
                f"Make one: {_MAKE_ONE}"
            )
        return cls(names, token)

    def answers_to(self, host_header: str) -> bool:
        """Whether a Host header names this server. Checking it stops DNS rebinding."""
        name = _name(host_header)
        return bool(
            _is_loopback(name) or name in self.names - {""} or (self.token and _address(name))
        )

    @property
    def cookie(self) -> str:
        """What a browser keeps in place of the token."""
        return hmac.new((self.token or "").encode(), b"session", "sha256").hexdigest()

    @property
    def cookie_name(self) -> str:
        """The name of that cookie, which differs for servers with different tokens."""
        return "debate_session_" + hmac.new(self.cookie.encode(), b"name", "sha256").hexdigest()[:8]

    def admits(self, token: str, cookie: str = "") -> bool:
        return self.token is None or _same(token, self.token) or _same(cookie, self.cookie)


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _name(host: str) -> str:
    try:
        parts = urlsplit(host if "://" in host else f"//{host}")
    except ValueError:
        return ""
    return "" if parts.username is not None else parts.hostname or ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
