"""Batches under kills and faults, and their memory, against the loopback providers.

    python -m benchmarks.cost_batches [--items N] [--provider NAME] [--memory N ...]

A three-round debate runs live, and then by batch. The command is killed with SIGKILL at every
kind of request to the batch service, and at every batch just as it is made and while its replies
are stored. Results come back shuffled, and most of the second batch expires. The exports must be
the same but for their cost, and no call may be billed twice. `--memory` instead gives the peak
memory of a one-round debate by batch, for each number of items.
"""

import argparse
import io
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from aiohttp import web

import debate
from tests.billing.anthropic import Anthropic
from tests.billing.openai import OpenAI
from tests.billing.provider import EXPIRED

PROVIDERS = {"openai": OpenAI, "anthropic": Anthropic}
COMMAND = [sys.executable, "-m", "debate", "run", "in.jsonl", "--no-progress", "-o"]
ARGUMENT_TOKENS = 64
STORING_SECONDS = 0.3


def write_project(folder, server, items, rounds):
    with (folder / "in.jsonl").open("w") as file:
        file.writelines(json.dumps({"id": n, "text": f"Post {n}"}) + "\n" for n in range(items))
    settings = {
        "task": {"extends": "moderation", "policy": "No insults."},
        "backends": {"m": server.config(backoff=0.005, concurrency=64)},
        "debaters": {"max_tokens": ARGUMENT_TOKENS},
        "protocol": {"rounds": rounds},
    }
    (folder / "debate.yaml").write_text(json.dumps(settings))
    return settings


def start(folder, out, *, batch):
    command = [*COMMAND, out, "--set", f"backends.m.batch={batch}"]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def without_cost(run):
    debate.export(run, file := io.StringIO(), "jsonl")
    rows = map(json.loads, file.getvalue().splitlines())
    return [row | {"usage": row["usage"] | {"cost": None}} for row in rows]


class Killer:
    """Kills the command at each moment that it has not yet been killed at."""

    def __init__(self, server):
        self.server, self.process, self.moments = server, None, set()
        server.before = lambda request: self._reach("before", request)
        server.after = lambda request: self._reach("after", request)

    def _reach(self, when, request):
        kind = f"{request.method} {re.sub(r'(file-|batch_)[0-9]+', 'ID', request.path)}"
        makes = request.method == "POST" and kind.endswith("batches")
        every_batch = when == "after" and (makes or kind.endswith(("content", "results")))
        moment = (when, kind, self.server.made if every_batch else None)
        if kind.endswith(("completions", "messages")) or moment in self.moments:
            return None
        self.moments.add(moment)
        if when == "after" and kind.endswith(("content", "results")):
            threading.Timer(STORING_SECONDS, self.process.kill).start()
            return None
        # Reading changes nothing at the provider, so one kill covers both sides of it.
        if request.method == "GET" and when == "before":
            return None
        self.process.kill()
        return web.Response(status=500)


def survive(provider, items, folder):
    with provider(ARGUMENT_TOKENS) as server:
        settings = write_project(folder, server, items, rounds=3)
        start(folder, "live", batch=False).wait()
        live_bill, server.account.dollars = server.account.dollars, 0
        server.account.paid.clear()
        server.fate = lambda job, place: (
            EXPIRED if job.details["number"] == 2 and place % 3 else None
        )
        killer, endings = Killer(server), Counter()
        while not endings[0]:
            killer.process = start(folder, "batched", batch=True)
            endings[killer.process.wait()] += 1
            if endings.keys() - {0, -9}:
                sys.exit(f"The command failed: {endings}")
    live, batched = without_cost(folder / "live"), without_cost(folder / "batched")
    estimate = debate.dry_run(folder / "in.jsonl", settings).cheaper["batch"]
    checks = {
        "The exports are the same": live == batched and len(live) == items,
        "No call was billed twice": set(server.account.paid.values()) == {1},
        "The provider holds nothing": not server.holds_data,
    }
    print(f"{items:,} items, {server.account.paid.total():,} calls, {server.made} batches.")
    print(f"Killed {endings[-9]} times.")
    print(f"Billed ${server.account.dollars:.2f}, and ${live_bill:.2f} live.")
    print(f"The dry run said ${estimate:.2f} ({estimate / server.account.dollars - 1:+.1%}).")
    for check, passed in checks.items():
        print(f"{check}: {'yes' if passed else 'NO'}")
    return all(checks.values())


def peak_megabytes(provider, items, folder):
    with provider(ARGUMENT_TOKENS) as server:
        write_project(folder, server, items, rounds=1)
        # A child's peak counts this process's own at the fork, so a small one starts it.
        code = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [*COMMAND, f"run-{items}", "--set", "backends.m.batch=true"]
        shown = subprocess.check_output(
            [sys.executable, "-c", code, *command], cwd=folder, stderr=subprocess.DEVNULL
        )
    return int(shown.split()[-1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--provider", choices=PROVIDERS, default="openai")
    parser.add_argument("--memory", type=int, nargs="+", metavar="N")
    arguments = parser.parse_args()
    provider = PROVIDERS[arguments.provider]
    with tempfile.TemporaryDirectory() as name:
        if not arguments.memory:
            sys.exit(0 if survive(provider, arguments.items, Path(name)) else 1)
        for items in arguments.memory:
            print(
                f"{items:,} items: {peak_megabytes(provider, items, Path(name)):.0f} MB", flush=True
            )


if __name__ == "__main__":
    main()
