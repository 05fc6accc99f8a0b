"""Client CPU a call: one debate on several libraries, against a 200 ms loopback server.

    python -m benchmarks.client_cpu [--items N] [--json FILE]      # needs the `bench` extra

Each item has two debaters and a judge. Each client runs in a process of its own, and the server in
another. A warm-up run takes the imports; the figure is the CPU time of all threads over a second
run, from its set-up to its verdicts. Every client must reach the same verdicts with the same
calls. The exit status is 1 if the toolkit takes over half the CPU of LangGraph with
`ChatOpenAI`, its usual set-up. The ratio to LangGraph on the bare SDK is shown, and has no target.
"""

import argparse
import json
import pkgutil
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.clients import Job

ROOT = Path(__file__).parent.parent
TOOLKIT = "debate-toolkit"
PEER = "LangGraph + SQLite, ChatOpenAI"
LEAN_PEER = "LangGraph + SQLite, bare SDK"
CLIENTS = {
    TOOLKIT: "toolkit:run",
    PEER: "graph:run",
    LEAN_PEER: "graph:run_on_sdk",
    "inspect_ai": "inspect_eval:run",
    "bare SDK, no storage": "sdk:run",
}
MODES = ("text", "images")
TARGET = 0.5
WARM_UP_ITEMS = 4
CALLS_AN_ITEM = 3


def draw_images(folder, count):
    """A different 512-pixel JPEG for each item, of about a real meme's size."""
    import PIL.Image

    draw = random.Random(0)
    for number in range(count):
        noise = PIL.Image.frombytes("RGB", (64, 64), draw.randbytes(64 * 64 * 3))
        noise.resize((512, 512)).save(folder / f"{number}.jpg", quality=80)


def served(url):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", "/counts")
    counts = json.load(connection.getresponse())
    connection.close()
    return counts


def measure(name, url, folder, items, concurrency):
    """In the client's own process: its figures for each mode."""
    run = pkgutil.resolve_name(f"benchmarks.clients.{CLIENTS[name]}")
    figures = {}
    for mode in MODES:
        rows = [
            {"id": f"m{n}", "text": f"When meeting number {n} could have been an email"}
            | ({"image": str(folder / f"{n}.jpg")} if mode == "images" else {})
            for n in range(WARM_UP_ITEMS + items)
        ]
        scratch = Path(tempfile.mkdtemp(dir=folder))
        run(Job(rows[:WARM_UP_ITEMS], url, concurrency, scratch / "warm-up"))
        before, cpu, wall = served(url), time.process_time(), time.perf_counter()
        verdicts = run(Job(rows[WARM_UP_ITEMS:], url, concurrency, scratch / "measured"))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        calls = items * CALLS_AN_ITEM
        seen = {key: count - before[key] for key, count in served(url).items()}
        if seen != {"calls": calls, "images": calls if mode == "images" else 0}:
            raise SystemExit(f"{name} should have made {calls} calls. The server saw {seen}.")
        figures[mode] = {"cpu_ms_a_call": 1000 * cpu / calls, "seconds": wall, "verdicts": verdicts}
    return figures


@contextmanager
def server():
    command = [sys.executable, "-m", "tests.loopback", "--delay", "0.2"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        yield process.stdout.readline().strip()


def compare(arguments):
    results = {}
    with tempfile.TemporaryDirectory() as folder, server() as url:
        draw_images(Path(folder), WARM_UP_ITEMS + arguments.items)
        for name in CLIENTS:
            print(f"Measuring {name}...", file=sys.stderr)
            command = [sys.executable, "-m", "benchmarks.client_cpu", "--client", name, url, folder]
            command += [f"--items={arguments.items}", f"--concurrency={arguments.concurrency}"]
            results[name] = json.loads(subprocess.check_output(command, cwd=ROOT))
    # The server's verdict is a hash of the judge's prompt, which holds hashes of the others.
    verdicts = {
        tuple(by_mode[mode].pop("verdicts")) for by_mode in results.values() for mode in MODES
    }
    if len(verdicts) != 1:
        raise SystemExit("The clients reached different verdicts, so their prompts differ.")
    return results


def report(results, arguments):
    from tabulate import tabulate

    cpu = {name: [results[name][mode]["cpu_ms_a_call"] for mode in MODES] for name in results}
    ratios = {
        peer: {mode: cpu[TOOLKIT][n] / cpu[peer][n] for n, mode in enumerate(MODES)}
        for peer in (PEER, LEAN_PEER)
    }
    table = [[name, *figures] for name, figures in cpu.items()]
    table.append([f"toolkit / {PEER} (target: {TARGET})", *ratios[PEER].values()])
    table.append([f"toolkit / {LEAN_PEER}", *ratios[LEAN_PEER].values()])
    print(tabulate(table, ["CPU ms a call", *MODES], "github", floatfmt=".2f"))
    passed = max(ratios[PEER].values()) <= TARGET
    settings = {"items": arguments.items, "concurrency": arguments.concurrency}
    text = json.dumps(settings | {"clients": results, "ratios": ratios, "passed": passed})
    print(f"\n{text}")
    if arguments.json:
        arguments.json.write_text(text + "\n")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=256)
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--client", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.client:
        name, url, folder = arguments.client
        print(json.dumps(measure(name, url, Path(folder), arguments.items, arguments.concurrency)))
    else:
        sys.exit(0 if report(compare(arguments), arguments) else 1)


if __name__ == "__main__":
    main()
