"""Anthropic's Message Batches, through the official SDK."""

import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from pydantic_core import to_json

from debate import (
    Batch,
    BatchService,
    BatchStatus,
    Deferred,
    Reply,
    Request,
    TransientError,
    status_error,
)

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

START, END = b'{"requests":[', b"]}"
CHUNK_BYTES = 2**20
# A line's error has a type and no status. Any other type is the service's own fault.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}


class AnthropicBatches(BatchService):
    """A batch is one request. It has no metadata, so its tag shows only in its results' ids."""

    max_calls = 100_000
    max_bytes = 256_000_000 - len(START + END)

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.enabled = backend.batch

    @cached_property
    def _client(self) -> "AsyncAnthropic":
        from anthropic import DefaultAsyncHttpxClient

        client: AsyncAnthropic = self._backend.client()
        transport = DefaultAsyncHttpxClient(**self._backend.endpoint.transfer_options)
        return client.with_options(http_client=transport, timeout=self._backend.timeout)

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    def line(self, id: str, request: Request) -> bytes:
        body = self._backend.body(request, self._backend.parameters(request))
        return to_json({"custom_id": id, "params": body})

    async def submit(self, batch: Batch, lines: IO[bytes]) -> str:
        from anthropic.types.messages import MessageBatch

        # The SDK's `create` would hold the whole batch in memory, several times over.
        size = lines.seek(-1, os.SEEK_END)
        lines.truncate(size)
        made = await self._client.post(
            "/v1/messages/batches",
            cast_to=MessageBatch,
            content=_as_one_request(lines),
            options={"headers": {"content-length": str(len(START + END) + size)}},
        )
        return made.id

    async def find(self, batch: Batch) -> str | None:
        may_be_running = False
        async for listed in self._client.messages.batches.list(limit=100):
            if not batch.may_date_from(listed.created_at.timestamp()):
                break
            if sum(listed.request_counts.model_dump().values()) != batch.calls:
                continue
            if listed.processing_status != "ended":
                may_be_running = True
                continue
            async with aclosing(self.results(listed.id)) as results:
                id, _ = await anext(results, ("", None))
            if id.startswith(batch.tag):
                return listed.id
        if may_be_running:
            raise Deferred
        return None

    async def status(self, id: str) -> BatchStatus:
        found = await self._client.messages.batches.retrieve(id)
        ended, counts = found.processing_status == "ended", found.request_counts
        words = found.processing_status.replace("_", " ")
        return BatchStatus(
            words=f"{words}, {counts.succeeded:,} answered" if ended else words,
            ended=ended,
            cancelled=found.cancel_initiated_at is not None,
        )

    async def results(self, id: str) -> AsyncGenerator[tuple[str, Any], None]:
        import httpx2

        # The SDK's `results` follows an address that the reply gives, with the key.
        path = f"/v1/messages/batches/{id}/results"
        response = await self._client.get(path, cast_to=httpx2.Response, stream=True)
        async with aclosing(response):
            async for line in self.json_lines(response.aiter_bytes()):
                yield line["custom_id"], line["result"]

    def read(self, request: Request, outcome: Any) -> Reply:
        if outcome["type"] == "errored":
            status = _STATUSES.get(outcome["error"]["error"]["type"], 500)
            raise status_error(status, to_json(outcome["error"]).decode(), {})
        if outcome["type"] != "succeeded":
            raise TransientError(f"The provider marked it as {outcome['type']}.")
        reply: Reply = self._backend.finish(request, self._backend.read(outcome["message"]))
        return reply

    async def cancel(self, id: str) -> None:
        await self._client.messages.batches.cancel(id)

    async def delete(self, batch: Batch) -> None:
        from anthropic import NotFoundError

        if batch.id:
            with suppress(NotFoundError):
                await self._client.messages.batches.delete(batch.id)


async def _as_one_request(lines: IO[bytes]) -> AsyncIterator[bytes]:
    yield START
    lines.seek(0)
    while chunk := lines.read(CHUNK_BYTES):
        yield chunk.replace(b"\n", b",")
    yield END
