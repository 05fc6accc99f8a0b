"""Time an item and peak memory at 5,000 and 50,000 items, on an instant backend.

    python -m benchmarks.scale [--sizes SMALL LARGE] [--json FILE]

Each size is read from a JSONL file, run and exported in a process of its own, after a warm-up that
takes the imports. Then it is run again into a new folder, with the first as its cache. The exit
status is 1 if either figure grows by 25% or more, or if a cached rerun makes a call.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

import debate

MAX_GROWTH = 0.25
WARM_UP_ITEMS = 20
ARGUMENT = "The picture and its words support that. " * 8


class Instant:
    calls = 0

    def __call__(self, request):
        self.calls += 1
        return "harmful" if request.choices else f"This is call {self.calls}. {ARGUMENT}"


def run(source, out, **options):
    """The number of model calls that it took."""
    model = Instant()
    config = {"backends": {"instant": model}, "enrichers": []}
    finished = debate.run(source, config, out=out, progress=False, **options)
    if finished.summary.counts.keys() != {"decided"}:
        raise SystemExit(f"Not every item was decided: {finished.summary.counts}")
    debate.export(finished, os.devnull)
    return model.calls


def measure(items, folder):
    source = folder / "memes.jsonl"
    with source.open("w") as file:
        for n in range(items):
            print(json.dumps({"id": n, "text": f"Meeting {n} could be an email"}), file=file)
    run(source, folder / "warm-up", limit=WARM_UP_ITEMS)
    cpu, wall = time.process_time(), time.perf_counter()
    calls = run(source, folder / "first")
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    rerun_calls = run(source, folder / "second", cache=folder / "first")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "items": items,
        "calls": calls,
        "ms_an_item": 1000 * wall / items,
        "cpu_ms_an_item": 1000 * cpu / items,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "cached_rerun_calls": rerun_calls,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sizes", type=int, nargs=2, default=[5_000, 50_000])
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--one", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(arguments.one, Path(folder))))
        return
    small, large = runs = [
        json.loads(subprocess.check_output([sys.executable, __file__, f"--one={size}"]))
        for size in arguments.sizes
    ]
    growth = {key: large[key] / small[key] - 1 for key in ("ms_an_item", "peak_mb")}
    passed = max(growth.values()) < MAX_GROWTH and not any(r["cached_rerun_calls"] for r in runs)
    print(tabulate(runs, "keys", "github", floatfmt=".2f"))
    print(f"\nGrowth: time an item {growth['ms_an_item']:+.0%}, memory {growth['peak_mb']:+.0%}.")
    text = json.dumps({"runs": runs, "growth": growth, "passed": passed})
    print(f"\n{text}")
    if arguments.json:
        arguments.json.write_text(text + "\n")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
