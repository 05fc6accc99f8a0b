"""What the two loopback providers share: the server, the account and the life of a batch."""

import asyncio
import json
import random
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.billing.model import Account, Rejected
from tests.loopback import ThreadedServer

BATCH_RATE = 0.5
# A batch's lines run this many at a time, in no order. Those of one wave can't read each other.
WAVE = 64
EXPIRED, FAILED, MISSING = "expired", "failed", "missing"


@dataclass
class Job:
    """A batch at the provider."""

    id: str
    lines: list
    """The custom id and the body of each request, as JSON."""
    details: dict = field(default_factory=dict)
    created: float = field(default_factory=time.time)
    size: int = 0
    results: list | None = None
    """Once it has ended, the custom id and the outcome of each line."""
    cancelled: bool = False


class Provider(ThreadedServer):
    """A server in a thread. Its attributes may be changed at any time."""

    def __init__(self, argument_tokens=24, delay=0.002):
        self.account = Account(argument_tokens)
        self.delay = delay
        self.jobs = {}
        self.made = 0
        self.live_calls = 0
        self.last = None
        """The headers and the body of the last ordinary call."""
        self.paused = False
        """Batches stay in progress."""
        self.fate = lambda job, place: None
        """What goes wrong with a line of a batch: EXPIRED, FAILED or MISSING."""
        self.before = self.after = lambda request: None
        """Each may return a response in place of the real one. `after` follows the work."""

    def runner(self):
        @web.middleware
        async def watched(request, handler):
            if (instead := self.before(request)) is not None:
                return instead
            try:
                response = await handler(request)
            except Rejected as rejected:
                response = web.json_response(self.error(str(rejected)), status=400)
            except KeyError as missing:
                response = web.json_response(self.error(f"There is no {missing}."), status=404)
            instead = self.after(request)
            return response if instead is None else instead

        app = web.Application(client_max_size=2**28, middlewares=[watched])
        app.add_routes(self.routes())
        return web.AppRunner(app, shutdown_timeout=0.05, access_log=None)

    async def call(self, request):
        body = json.loads(await request.read())
        self.last, prompt = (request.headers, body), self.prompt(body)
        said = self.account.answer(prompt, 0.5 if body.get("service_tier") == "flex" else 1)
        self.live_calls += 1
        await asyncio.sleep(self.delay)
        self.account.publish(prompt)
        return web.json_response(self.reply(body, prompt, said))

    def start_job(self, prefix, lines, **details):
        if len({id for id, _ in lines}) < len(lines):
            raise Rejected("Each custom_id must be unique.")
        self.made += 1
        job = Job(f"{prefix}{self.made}", lines, details | {"number": self.made}, size=len(lines))
        self.jobs[job.id] = job
        return job

    def advance(self, job):
        """Run a batch to its end, unless it is paused. A cancelled one has done half its lines."""
        if job.results is not None or (self.paused and not job.cancelled):
            return
        lines, job.lines, job.results, wave = job.lines, [], [], []
        random.Random(job.id).shuffle(lines)
        for place, (id, text) in enumerate(lines):
            fate = EXPIRED if job.cancelled and place % 2 else self.fate(job, place)
            if fate is None:
                try:
                    wave.append(prompt := self.prompt(body := json.loads(text)))
                    fate = self.reply(body, prompt, self.account.answer(prompt, BATCH_RATE))
                except Rejected as rejected:
                    fate = rejected
            if fate != MISSING:
                job.results.append((id, fate))
            while wave and (place % WAVE == WAVE - 1 or place == len(lines) - 1):
                self.account.publish(wave.pop())

    def page(self, request, entries, after):
        """Two entries of a list, newest first, so that a client must turn pages."""
        entries = entries[::-1]
        ids = [entry["id"] for entry in entries]
        start = ids.index(request.query[after]) + 1 if after in request.query else 0
        shown = entries[start : start + 2]
        ends = {"first_id": shown[0]["id"], "last_id": shown[-1]["id"]} if shown else {}
        return web.json_response({"data": shown, "has_more": start + 2 < len(entries)} | ends)


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
