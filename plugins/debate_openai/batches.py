"""OpenAI's Batch API, through the official SDK."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Final

from pydantic_core import to_json

from debate import (
    Batch,
    BatchService,
    BatchStatus,
    Reply,
    Request,
    TransientError,
    status_error,
)
from debate_openai import responses

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CHAT: Final = "/v1/chat/completions"
RESPONSES: Final = "/v1/responses"
TAG = "debate_batch"


class OpenAIBatches(BatchService):
    """A batch is an uploaded file of lines. Its tag is in its metadata and in the file's name."""

    max_calls = 50_000
    max_bytes = 200_000_000

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.enabled = backend.batch

    @cached_property
    def _client(self) -> "AsyncOpenAI":
        from openai import DefaultAsyncHttpxClient

        client: AsyncOpenAI = self._backend.client()
        transport = DefaultAsyncHttpxClient(**self._backend.endpoint.transfer_options)
        return client.with_options(http_client=transport, timeout=self._backend.timeout)

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    def endpoint(self, request: Request) -> str:
        return RESPONSES if self._backend.needs_responses(request) else CHAT

    def line(self, id: str, request: Request) -> bytes:
        body = self._backend.body(request, self._backend.parameters(request))
        body.pop("service_tier", None)
        url = self.endpoint(request)
        body = responses.body(body) if url == RESPONSES else body
        return to_json({"custom_id": id, "method": "POST", "url": url, "body": body})

    async def submit(self, batch: Batch, lines: IO[bytes]) -> str:
        file = await self._client.files.create(file=(_file_name(batch), lines), purpose="batch")
        made = await self._client.batches.create(
            input_file_id=file.id,
            endpoint=RESPONSES if batch.endpoint == RESPONSES else CHAT,
            completion_window="24h",
            metadata={TAG: batch.tag},
        )
        return made.id

    async def find(self, batch: Batch) -> str | None:
        async for listed in self._client.batches.list(limit=100):
            if (listed.metadata or {}).get(TAG) == batch.tag:
                return listed.id
            if not batch.may_date_from(listed.created_at):
                break
        return None

    async def status(self, id: str) -> BatchStatus:
        found = await self._client.batches.retrieve(id)
        errors = (found.errors and found.errors.data) or []
        failed, counts = found.status == "failed", found.request_counts
        done = f", {counts.completed:,} answered" if counts and counts.total else ""
        return BatchStatus(
            words=found.status.replace("_", " ") + done,
            ended=found.status in ("completed", "failed", "expired", "cancelled"),
            cancelled=found.status == "cancelled",
            problem=((errors and errors[0].message) or "It gave no reason.") if failed else None,
            too_large=failed and any(error.code == "token_limit_exceeded" for error in errors),
        )

    async def results(self, id: str) -> AsyncIterator[tuple[str, Any]]:
        found = await self._client.batches.retrieve(id)
        for file in filter(None, [found.output_file_id, found.error_file_id]):
            async with self._client.files.with_streaming_response.content(file) as response:
                async for outcome in self.json_lines(response.iter_bytes()):
                    yield outcome["custom_id"], outcome

    def read(self, request: Request, outcome: Any) -> Reply:
        response, error = outcome.get("response"), outcome.get("error") or {}
        if not response:
            raise TransientError(f"{error.get('message', 'No reply.')} ({error.get('code')})")
        if response["status_code"] != 200:
            raise status_error(response["status_code"], to_json(response["body"]).decode(), {})
        body = response["body"]
        body = responses.completion(body) if body.get("object") == "response" else body
        reply: Reply = self._backend.finish(request, self._backend.read(request, body))
        return reply

    async def cancel(self, id: str) -> None:
        await self._client.batches.cancel(id)

    async def delete(self, batch: Batch) -> None:
        from openai import NotFoundError

        if batch.id:
            found = await self._client.batches.retrieve(batch.id)
            files = [found.input_file_id, found.output_file_id, found.error_file_id]
        else:
            uploads = self._client.files.list(purpose="batch")
            files = [file.id async for file in uploads if file.filename == _file_name(batch)]
        for file in filter(None, files):
            with suppress(NotFoundError):
                await self._client.files.delete(file)


def _file_name(batch: Batch) -> str:
    return f"debate-{batch.tag}.jsonl"
