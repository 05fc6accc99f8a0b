"""Refusing work before its body is read, so that overload costs neither time nor memory."""

import time

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import debate
from debate_web.metrics import Metrics
from debate_web.rendering import problem

JUDGING = ("/v1/judge", "/v1/batch", "/v1/stream")


class Gate:
    """Middleware that refuses requests to judge while the queue or the disk is full."""

    def __init__(self, app: ASGIApp, service: debate.Service, metrics: Metrics) -> None:
        self._app, self._service, self._metrics = app, service, metrics
        # Requests that are still arriving, or that wait for the same item, hold memory too.
        self._inside = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] not in JUDGING:
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        stopped = self._service.problem
        admitted = not stopped and max(self._inside, self._service.load) < self._service.capacity
        self._inside += admitted
        try:
            app = self._app if admitted else self._refusal(scope, stopped)
            await app(scope, receive, send_and_note)
        finally:
            self._inside -= admitted
            self._metrics.count_request(scope["path"], status, time.perf_counter() - started)

    def _refusal(self, scope: Scope, stopped: str | None) -> ASGIApp:
        if stopped:
            return problem(Request(scope), 503, stopped)
        full = debate.QueueFull(self._service.retry_after)
        return problem(Request(scope), 429, str(full), {"retry-after": str(full.retry_after)})
