"""An OpenAI-compatible server on loopback, whose replies depend only on the request.

with Loopback(fault=at_random(0.2)) as server: ...    # in a thread
python -m tests.loopback --delay 0.2                  # as a process, which prints its URL
"""

import argparse
import asyncio
import hashlib
import json
import random
import re
import sys
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

DROP = "drop"
HANG = "hang"
BROKEN_JSON = "broken JSON"


@dataclass(frozen=True)
class Status:
    """A fault that is an HTTP error."""

    code: int
    message: str = "Something went wrong"
    error_code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Say:
    """A fault that is a reply with status 200."""

    text: str
    finish: str = "stop"


@dataclass
class Call:
    """One request that the server received."""

    prompt: str
    images: int
    headers: dict
    time: float
    under_way: int
    """The requests in progress when it arrived, itself included."""
    fault: object = None


def at_random(share, seed=0):
    """Fail this share of calls, in five ways."""
    faults = (Status(429), Status(500), DROP, HANG, BROKEN_JSON)
    draw = random.Random(seed)
    return lambda call: draw.choice(faults) if draw.random() < share else None


def answer(prompt):
    """A verdict for a judge's prompt, and otherwise an argument. Each prompt gets its own."""
    mark = hashlib.sha256(prompt.encode()).hexdigest()
    if "only one of" in prompt:
        return ("harmless", "harmful")[int(mark, 16) % 2]
    if asked := re.search(r"keys are (.+)\. Give each rule one of: (\w+), (\w+)", prompt):
        return json.dumps(dict.fromkeys(asked[1].split(", "), asked[2 + int(mark, 16) % 2]))
    return f"Point {mark[:12]} settles it. " + "The picture and its words support that. " * 8


class ThreadedServer:
    """Serves the application of `runner()` on a free port, from a thread of its own."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        self._runner = self.runner()
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.address = f"http://127.0.0.1:{self._runner.addresses[0][1]}"


class Loopback(ThreadedServer):
    """`fault` takes a `Call`, and returns None or what goes wrong. It may be replaced any time."""

    def __init__(self, fault=None, delay=0.0, usage=True, record=True):
        self.fault, self.delay, self.usage, self.record = fault, delay, usage, record
        self.calls = []
        self.count = 0
        self.images = 0
        self._under_way = 0

    @property
    def answered(self):
        return [call for call in self.calls if call.fault is None]

    @property
    def url(self):
        return f"{self.address}/v1"

    def runner(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._handle)
        app.router.add_get("/counts", self._counts)
        return web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05)

    async def _counts(self, request):
        return web.json_response({"calls": self.count, "images": self.images})

    async def _handle(self, request):
        body = json.loads(await request.read())
        parts = [part for message in body["messages"] for part in _parts(message["content"])]
        self._under_way += 1
        try:
            call = Call(
                prompt="\n".join(part.get("text", "") for part in parts).strip(),
                images=sum(part["type"] == "image_url" for part in parts),
                headers=dict(request.headers),
                time=time.monotonic(),
                under_way=self._under_way,
            )
            call.fault = self.fault and self.fault(call)
            self.count, self.images = self.count + 1, self.images + call.images
            if self.record:
                self.calls.append(call)
            return await self._respond(request, body["model"], call)
        finally:
            self._under_way -= 1

    async def _respond(self, request, model, call):
        fault = call.fault
        if isinstance(fault, Status):
            error = {"error": {"message": fault.message, "code": fault.error_code}}
            return web.json_response(error, status=fault.code, headers=fault.headers)
        if fault == DROP:
            request.transport.abort()
            return web.Response()
        if fault == BROKEN_JSON:
            return web.Response(text='{"choices": [{"mess', content_type="application/json")
        await asyncio.sleep(3600 if fault == HANG else self.delay)
        said = fault or Say(answer(call.prompt))
        message = {"role": "assistant", "content": said.text}
        completion = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": said.finish}],
        }
        usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}
        return web.json_response(completion | (usage if self.usage else {}))


def _parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve until standard input closes.")
    parser.add_argument("--delay", type=float, default=0.2, help="seconds a reply")
    parser.add_argument("--faults", type=float, default=0, help="the share of calls that fail")
    arguments = parser.parse_args()
    with Loopback(at_random(arguments.faults), arguments.delay, record=False) as server:
        print(server.url, flush=True)
        sys.stdin.read()
