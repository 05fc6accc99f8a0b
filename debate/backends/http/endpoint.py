"""A service's address and credentials, and the hooks that hold an SDK's HTTP client to them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from debate.backends.http.failures import status_error
from debate.errors import ItemError, ServiceError

MAX_REPLY_BYTES = 8 * 2**20


@dataclass
class Endpoint:
    """Where a backend's calls go, and what they carry."""

    url: str | None
    """None where only the SDK knows it."""
    key: str | None
    headers: dict[str, str]
    withheld: tuple[str, ...]
    """Headers that the SDK fills from the environment and that this address must not get."""
    secrets: list[str]
    problem: str | None
    """Why no call can be made. A dry run makes none, so it is raised only by the first."""
    key_header: str = "authorization"
    answers: int = 0
    """How often the service has been heard from."""
    replies: int = 0
    """How many calls have succeeded."""

    @property
    def hooks(self) -> dict[str, list[Any]]:
        """The `event_hooks` of an httpx or httpx2 client."""
        return {"request": [self._sign], "response": [self._check]}

    @property
    def transfer_options(self) -> dict[str, Any]:
        """The options of a client for a batch's files, which have no limit on their size."""
        if self.problem:
            raise ServiceError(self.problem)
        return {"event_hooks": {"request": [self._sign]}, "follow_redirects": False}

    async def _sign(self, request: Any) -> None:
        for name in self.withheld:
            request.headers.pop(name, None)
        if self.key:
            bearer = self.key_header == "authorization"
            request.headers[self.key_header] = f"Bearer {self.key}" if bearer else self.key
        for name, value in self.headers.items():
            request.headers[name] = value

    async def _check(self, response: Any) -> None:
        self.answers += 1
        if int(response.headers.get("content-length", 0)) > MAX_REPLY_BYTES:
            raise _too_large()
        # httpx has no size limit. Every way to read a body goes through this method, which
        # yields it decompressed.
        chunks = response.aiter_bytes()
        response.aiter_bytes = lambda chunk_size=None: _limited(chunks)
        if not response.is_success:
            await response.aread()
            raise status_error(response.status_code, response.text, response.headers)


async def _limited(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise _too_large()
        yield chunk


def _too_large() -> ItemError:
    return ItemError(f"The reply is over the limit of {MAX_REPLY_BYTES >> 20} MB.")
