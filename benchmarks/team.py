"""Eight simulated moderators clear one queue at once, with no pause between their labels.

    python -m benchmarks.team [--items 2000] [--people 8] [--json FILE]

`debate view` serves the run from its own process. Each moderator follows the pages' own links and
forms, in one of four orders. The exit status is 1 if an item is left without a label, is labelled
twice, or has a review with another person's name or label.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

import psutil

import debate
from benchmarks.page import make_run
from tests.plugins.web.moderators import clear_together
from tests.plugins.web.servers import as_a_command


def measure(run: debate.Run, people: int) -> dict:
    with as_a_command("view", str(run.path)) as (url, process):
        server = psutil.Process(process.pid)
        started, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        work = clear_together(url, people)
        seconds, cpu = time.perf_counter() - started, sum(server.cpu_times()[:2]) - cpu
    given = {(id, label, name) for name in work for id, label, _ in work[name]}
    stored = [(review.id, review.label, review.reviewer) for review in debate.read_reviews(run)]
    labels = Counter(id for id, _, _ in stored)
    waits = [1000 * wait for each in work.values() for _, _, wait in each]
    faults = {
        "lost": len(run) - len(labels),
        "labelled_twice": sum(count > 1 for count in labels.values()),
        "credited_wrongly": len(given.symmetric_difference(stored)),
    }
    return faults | {
        "items": len(run),
        "people": people,
        "labels_a_second": len(stored) / seconds,
        "server_cpu_ms_a_label": 1000 * cpu / len(stored),
        "label_to_next_page_median_ms": median(waits),
        "label_to_next_page_p99_ms": quantiles(waits, n=100)[-1],
        "passed": not any(faults.values()),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--people", type=int, default=8)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        found = measure(make_run(Path(scratch, "run"), arguments.items), arguments.people)
    print(json.dumps(found))
    if arguments.json:
        arguments.json.write_text(json.dumps(found) + "\n")
    return int(not found["passed"])


if __name__ == "__main__":
    sys.exit(main())
