"""`debate serve` against `debate run`, and at ten times its capacity.

    python -m benchmarks.serve throughput INPUT [--limit 64] [-c CONFIG]
    python -m benchmarks.serve overload [--seconds 120]

`throughput` gives both the same memes, on the embedded model unless a config names another. The
service gets them from 16 clients. Each clock runs from when the backends have started to the last
result, so both include loading the weights, which an untimed meme has put in the disk cache. It
passes at 85% of the run's rate.

`overload` puts the service on a loopback backend that allows 8 items a second, and uploads 80 new
images a second whatever the replies. Then it sends SIGKILL, in full flow. It passes if each request
before that got a result or a 429, 99% of the 429s took under 250 ms, memory grew by under 5% from
the third quarter to the last, and the run holds every row that was returned. Memory rises at first,
while the cache of the last 256 images fills.
"""

import argparse
import asyncio
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, closing, suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from statistics import quantiles

import aiohttp
import PIL.Image
import psutil

import debate
from tests.debate.harness import COMMAND, hosted, write_project
from tests.loopback import Loopback
from tests.plugins.web.servers import as_a_command

CLIENTS = 16
TARGET_SHARE = 0.85
OVERLOAD = 10
# An item is three calls, so this is 8 items a second.
CONCURRENCY, CALL_SECONDS, CAPACITY = 12, 0.5, 8
QUEUE = 16
QUICK_SECONDS = 0.25
MAX_GROWTH = 0.05


def client(url: str) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    return aiohttp.ClientSession(url, connector=connector, timeout=aiohttp.ClientTimeout())


async def judge(session: aiohttp.ClientSession, image: bytes | None, **fields: str):
    form = aiohttp.FormData(fields)
    if image:
        form.add_field("image", image, filename="meme")
    async with session.post("/v1/judge", data=form) as reply:
        return reply.status, await reply.json()


def count(folder: str, table: str) -> int:
    with suppress(sqlite3.OperationalError):
        path = f"file:{folder}/run.sqlite?mode=ro"
        with closing(sqlite3.connect(path, uri=True)) as database:
            return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    return 0


def time_run(source: Path, limit: int, options: list[str], out: str = "run") -> float:
    arguments = ["run", source, "-o", out, "--limit", str(limit), *options]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        marks = []
        for table, wanted in (("meta", 1), ("results", limit)):
            while count(out, table) < wanted and process.poll() is None:
                time.sleep(0.1)
            marks.append(time.perf_counter())
    if process.returncode:
        sys.exit("debate run failed.")
    return marks[1] - marks[0]


async def time_clients(url: str, rows: list[debate.Row]) -> float:
    waiting = iter(rows)

    async def work(session: aiohttp.ClientSession) -> None:
        for row in waiting:
            image = row.image and Path(row.image).read_bytes()
            status, reply = await judge(session, image, id=row.id, text=row.text, **row.context)
            if status != 200 or reply["status"] not in ("decided", "undecided"):
                raise RuntimeError(f"debate serve failed: {reply}")

    async with client(url) as session:
        started = time.perf_counter()
        await asyncio.gather(*(work(session) for _ in range(CLIENTS)))
        return time.perf_counter() - started


def throughput(source: Path, limit: int, config: Path | None) -> dict:
    rows = list(islice(debate.read_rows(source), limit))
    options = ["-c", str(config)] if config else []
    # Only the run could tell from the data set's layout that its pictures need no OCR.
    options += ["--set", f"input.text_is_lettering={rows[0].text_is_lettering}"]
    time_run(source, 1, options, "warm-up")
    run_seconds = time_run(source, len(rows), options)
    with as_a_command("serve", "-o", "served", *options) as (url, _):
        serve_seconds = asyncio.run(time_clients(url, rows))
    return {
        "memes": len(rows),
        "run_seconds_a_meme": round(run_seconds / len(rows), 3),
        "serve_seconds_a_meme": round(serve_seconds / len(rows), 3),
        "run_calls": count("run", "calls"),
        "serve_calls": count("served", "calls"),
        "share": round(run_seconds / serve_seconds, 3),
        "passed": run_seconds / serve_seconds >= TARGET_SHARE,
    }


async def flood(url: str, process: subprocess.Popen, seconds: int) -> tuple[list, list[float]]:
    """Each reply's status, row and seconds; and the service's megabytes, once a second."""
    noise = PIL.Image.frombytes("RGB", (500, 500), random.Random(0).randbytes(750_000))
    noise.save(image := BytesIO(), "JPEG")
    replies, memory, rate = [], [], OVERLOAD * CAPACITY

    async def send(session: aiohttp.ClientSession, n: int) -> None:
        sent = time.perf_counter()
        try:
            # Bytes after a JPEG's end make it a new file.
            status, row = await judge(session, b"%b%d" % (image.getvalue(), n), text=f"Meme {n}")
        except aiohttp.ClientError as error:
            status, row = "cut by the kill" if len(memory) > seconds else repr(error), None
        replies.append((status, row, time.perf_counter() - sent))

    async with client(url) as session, asyncio.TaskGroup() as group:
        started = time.perf_counter()
        for n in range(seconds * rate + 1):
            await asyncio.sleep(started + n / rate - time.perf_counter())
            group.create_task(send(session, n))
            if n % rate == 0:
                memory.append(psutil.Process(process.pid).memory_info().rss / 2**20)
        process.kill()
    return replies, memory


def overload(seconds: int) -> dict:
    with Loopback(delay=CALL_SECONDS, record=False) as backend:
        write_project([], hosted(backend, concurrency=CONCURRENCY))
        with as_a_command("serve", "-o", "served", "--queue", str(QUEUE)) as (url, process):
            replies, memory = asyncio.run(flood(url, process, seconds))
    statuses = Counter(status for status, _, _ in replies)
    stored = {row["id"]: row for row in debate.Run("served")}
    lost = sum(status == 200 and stored.get(row["id"]) != row for status, row, _ in replies)
    refusals = quantiles((taken for status, _, taken in replies if status == 429), n=100)
    quarter = len(memory) // 4
    peaks = [max(memory[n * quarter : (n + 1) * quarter + 1]) for n in range(4)]
    answered = statuses.keys() - {"cut by the kill"} == {200, 429}
    return {
        "requests_a_second": OVERLOAD * CAPACITY,
        "results_a_second": round(statuses[200] / seconds, 1),
        "replies": statuses,
        "median_429_ms": round(1000 * refusals[49], 1),
        "p99_429_ms": round(1000 * refusals[98], 1),
        "peak_mb_by_quarter": [round(peak) for peak in peaks],
        "returned_but_not_stored": lost,
        "passed": answered
        and not lost
        and refusals[98] < QUICK_SECONDS
        and peaks[3] / peaks[2] < 1 + MAX_GROWTH,
    }


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parts = parser.add_subparsers(required=True)
    first, second = parts.add_parser("throughput"), parts.add_parser("overload")
    first.add_argument("source", type=path)
    first.add_argument("--limit", type=int, default=64)
    first.add_argument("-c", "--config", type=path)
    first.set_defaults(measure=throughput)
    second.add_argument("--seconds", type=int, default=120)
    second.set_defaults(measure=overload)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        found = arguments.pop("measure")(**arguments)
    print(json.dumps(found))
    return int(not found["passed"])


if __name__ == "__main__":
    sys.exit(main())
