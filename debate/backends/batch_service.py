"""What a backend implements to use its provider's batches."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from debate.records.calls import Reply, Request
from debate.store.batches import Batch


@dataclass(frozen=True)
class BatchStatus:
    """How far a provider is with a batch."""

    words: str
    """The provider's own name for it."""
    ended: bool = False
    cancelled: bool = False
    problem: str | None = None
    """Why the whole of it was turned away."""
    too_large: bool = False
    """The `problem` is that the account may not queue so much."""


class BatchService(ABC):
    """A provider's batch service. Storing, waiting, resending and the budget are added around it.

    Its methods raise the same errors as `Backend.complete`, or those of an HTTP client.
    """

    max_calls: ClassVar[int]
    max_bytes: ClassVar[int]
    enabled: bool
    """Whether config asks for batches. Those that are already out are collected either way."""

    def endpoint(self, request: Request) -> str:
        """Where a call goes, if the provider has several places. All of a batch go to one."""
        return ""

    @abstractmethod
    def line(self, id: str, request: Request) -> bytes:
        """One call as a line of JSON. Its `id` starts with its batch's `tag`."""

    @abstractmethod
    async def submit(self, batch: Batch, lines: IO[bytes]) -> str:
        """Send a file of lines, once, and return the provider's id for the batch."""

    @abstractmethod
    async def find(self, batch: Batch) -> str | None:
        """The id of a batch whose `submit` never returned, or None if the provider lacks it.

        Raise `Deferred` if that can't be told yet.
        """

    @abstractmethod
    async def status(self, id: str) -> BatchStatus:
        """Ask how far a batch is."""

    @abstractmethod
    def results(self, id: str) -> AsyncIterator[tuple[str, Any]]:
        """Stream the id and the outcome of each line of a batch that has ended."""

    @abstractmethod
    def read(self, request: Request, outcome: Any) -> Reply:
        """The reply in an outcome. A line that should be sent again raises `TransientError`."""

    @abstractmethod
    async def cancel(self, id: str) -> None:
        """Ask for a batch to end early."""

    @abstractmethod
    async def delete(self, batch: Batch) -> None:
        """Remove what the provider still holds of a batch. It has no `id` if it never started."""

    @abstractmethod
    async def close(self) -> None:
        """Release its connections."""

    @staticmethod
    async def json_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[Any]:
        """Parse a stream of JSON Lines. A broken line is skipped, so its call is sent again.

        An SDK's `iter_lines` would also break a line at U+2028, which replies may hold.
        """
        rest = b""
        while (chunk := await anext(chunks, None)) is not None or rest:
            *lines, rest = (rest + (b"\n" if chunk is None else chunk)).split(b"\n")
            for line in lines:
                with suppress(ValueError):
                    yield json.loads(line)
