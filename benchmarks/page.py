"""How long the review page takes on a large run.

    python -m benchmarks.page [--items 100000] [--browser] [--json FILE]

A real run of 500 memes on an instant backend is copied up to that size, with new ids and texts, and
gets 1,000 reviews. `debate view` serves it from its own process. A review is added before every
request, so nothing comes from a cache. `--browser` also times Chromium, up to its load event. The
exit status is 1 if the slowest of a page's replies takes 200 ms or more.
"""

import argparse
import json
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil
from tabulate import tabulate

import debate
from debate_memes import debate_examples
from tests.plugins.web.browser.steps import launch
from tests.plugins.web.servers import as_a_command, client_of

TARGET_MS = 200
REAL_ITEMS = 500
REVIEWS = 1000
REPEATS = 10
ARGUMENT = "The picture and its words support that. " * 12


def make_run(folder: Path, items: int, name: str = "", reviews: int = 0) -> debate.Run:
    """Another name gives the same items other verdicts."""

    def model(request):
        if not request.choices:
            return f"{debate.digest(request.messages[-1].text)}. {ARGUMENT}"
        draw = random.Random(name + request.messages[-1].text)
        scores = {choice: -4 * draw.random() for choice in request.choices}
        return debate.Reply(text=max(scores, key=scores.get), scores=scores)

    memes, draw = list(debate.read_rows(debate_examples()["demo"])), random.Random(0)
    words = " ".join(meme.text for meme in memes).split()
    rows = [
        {"id": f"meme-{n}", "image": meme.image, "text": f"Meme {n}", "label": meme.gold}
        for n, meme in enumerate(draw.choices(memes, k=min(items, REAL_ITEMS)))
    ]
    backend = debate.FunctionBackend(function=model, scores=True)
    config = {"backends": {"instant": backend}, "enrichers": []}
    run = debate.run(rows, config, out=folder, progress=False)
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        for n in range(len(rows), items):
            values = {"id": f"meme-{n}", "n": n, "like": f"meme-{n % len(rows)}"}
            database.execute(
                "INSERT INTO items (id, position, row) "
                "SELECT :id, :n, json_set(row, '$.id', :id, '$.text', :text) "
                "FROM items WHERE id = :like",
                values | {"text": " ".join(draw.choices(words, k=20))},
            )
            database.execute(
                "INSERT INTO results SELECT :id, task, status, image_sha256, result "
                "FROM results WHERE item = :like",
                values,
            )
    for n in draw.sample(range(items), reviews):
        debate.add_review(run, f"meme-{n}", "harmful", comment="Seen.", reviewer=f"person {n % 8}")
    return run


def pages(items: int) -> dict[str, str]:
    meme = f"/item?id=meme-{items // 2}"
    return {
        "queue": "/",
        "queue by doubt, last page": f"/?sort=doubt&page={max(items // 50, 1)}",
        "filter": "/?label=harmful&error=false-flag&review=no&sort=doubt",
        "filter, few matches": "/?review=overruled&sort=doubt",
        "search, common words": "/?q=coffee+friend",
        "search, one id": f"/?q=meme-{items - 1}",
        "filter, disagreements": "/?review=disagreed",
        "next free meme": "/next?review=no&sort=doubt",
        "summary": "/summary",
        "meme": meme,
        "meme within a search": f"{meme}&q=coffee&review=no&sort=doubt",
    }


def timed(run: debate.Run, load, path: str) -> list[float]:
    found = []
    for n in range(REPEATS):
        debate.add_review(run, f"meme-{n}", "harmless")
        found.append(load(path))
    return found


def in_browser(run: debate.Run, url: str, paths: list[str]) -> list[float]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = launch(playwright)
        tab = browser.new_page()

        def load(path: str) -> float:
            tab.goto(url + path)
            return tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")

        return [median(timed(run, load, path)) for path in paths]


def measure(run: debate.Run, items: int, browser: bool) -> dict:
    started = time.perf_counter()
    with as_a_command("view", str(run.path)) as (url, process), client_of(url) as client:
        start_seconds, server = time.perf_counter() - started, psutil.Process(process.pid)

        def load(path: str) -> float:
            reply = client.get(path, follow_redirects=True).raise_for_status()
            return 1000 * sum(each.elapsed.total_seconds() for each in (*reply.history, reply))

        rows = []
        for name, path in pages(items).items():
            cpu, times = sum(server.cpu_times()[:2]), timed(run, load, path)
            cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - cpu) / REPEATS
            figures = {"median_ms": median(times), "slowest_ms": max(times), "cpu_ms": cpu_ms}
            rows.append({"page": name} | figures)
        loads = in_browser(run, url, list(pages(items).values())) if browser else []
        for row, milliseconds in zip(rows, loads, strict=False):
            row["chromium_median_ms"] = milliseconds
        memory_mb = server.memory_info().rss / 2**20
    passed = all(row["slowest_ms"] < TARGET_MS for row in rows)
    totals = {"items": items, "start_seconds": start_seconds, "memory_mb": memory_mb}
    return totals | {"pages": rows, "passed": passed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--browser", action="store_true")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = make_run(
            Path(scratch, "run"), arguments.items, reviews=min(REVIEWS, arguments.items // 10)
        )
        found = measure(run, arguments.items, arguments.browser)
    print(tabulate(found["pages"], "keys", "github", floatfmt=".0f"))
    print(f"\nIt started in {found['start_seconds']:.1f} s, and held {found['memory_mb']:.0f} MB.")
    print(f"\n{json.dumps(found)}")
    if arguments.json:
        arguments.json.write_text(json.dumps(found) + "\n")
    return int(not found["passed"])


if __name__ == "__main__":
    sys.exit(main())
