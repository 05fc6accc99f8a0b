"""Triage with debate against debate alone, on Harm-C's test split and on a queue with 2% harm.

    python -m benchmarks.triage HARM_C CHECKPOINT [--json FILE]

The checkpoint must have been trained without the validation split, which sets the thresholds.
No test meme is debated for its verdict: it gets the likelier label of its stored debate. Seconds
are measured in warm batches, triage on the whole test split and the debate on a seeded sample.
Triage with debate is the first, plus the second times the share that is debated.

The queue is drawn from the test split with replacement. A repost counts as its original did, so
that reuse flatters neither coverage nor time, and intervals rest on the distinct memes. Intervals
are at 95%. The exit status is 1 if triage errs beyond a limit in either queue.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from scipy import stats
from tabulate import tabulate

import debate
from debate.engine.pipeline import process_all
from debate.engine.runner import join_run, prepare
from debate.engine.scheduler import for_each
from debate.store.export_rows import gold_label
from debate.training.debates import read_debates, with_debates

DEBATES = Path(__file__).parent / "results" / "harm-c" / "debates" / "test.jsonl.gz"
TASK = debate.load_task("harmful-meme")
LIMIT = 0.1
HARMFUL_SHARE = 0.02
AIMED_COVERAGE = 0.5
BATCHES = 4
TAILS = (0.025, 0.975)


def is_harmful(row):
    return gold_label(TASK, row) == TASK.flagged


def rare_harm_queue(rows, size, seed):
    """Each drawn row has an id of its own, and its source's in the column `meme`."""
    draw, harmful = random.Random(seed), round(size * HARMFUL_SHARE)
    queue = draw.choices([row for row in rows if is_harmful(row)], k=harmful)
    queue += draw.choices([row for row in rows if not is_harmful(row)], k=size - harmful)
    draw.shuffle(queue)
    return [
        row.model_copy(update={"id": f"q{n}", "columns": {"meme": row.id}})
        for n, row in enumerate(queue)
    ]


def never_called(request):
    raise debate.UsageError("A meme was about to be debated again.")


async def timed_run(batches, config, folder, cache=None):
    """The finished run, and each batch's seconds a meme. Start-up and validation aren't timed."""
    rows, seconds = [row for batch in batches for row in batch], []
    async with prepare(rows, debate.load_config(config), folder, None, None, cache) as opened:
        store, session = opened
        await join_run(session, store, progress=True)

        async def finish(row):
            results, media_digest = await process_all(session, row)
            store.save(row, media_digest, results)

        for batch in batches:
            started = time.perf_counter()
            await for_each(session, batch, finish)
            seconds.append((time.perf_counter() - started) / len(batch))
    run = debate.Run(folder)
    for row, result in run.records():
        if result.status in ("failed", "refused"):
            sys.exit(f"{row.id} is {result.status}: {result.reason}")
    return run, seconds


def mean(values):
    margin = stats.t.ppf(TAILS[1], len(values) - 1) * stats.sem(values)
    return [fmean(values), max(fmean(values) - margin, 0), fmean(values) + margin]


def share(records, happens):
    """A rate with its Clopper-Pearson interval, at the effective number of distinct memes."""
    if not records:
        return None
    copies = Counter(row.columns.get("meme", row.id) for row, _ in records)
    size = len(records) ** 2 / sum(count**2 for count in copies.values())
    rate = fmean(bool(happens(row, result)) for row, result in records)
    hits = rate * size
    low = stats.beta.ppf(TAILS[0], hits, size - hits + 1) if rate > 0 else 0
    high = stats.beta.ppf(TAILS[1], hits + 1, size - hits) if rate < 1 else 1
    return [rate, float(low), float(high)]


def errors(records, label_of):
    def says(label):
        return lambda row, result: label_of(row, result) == label

    flags = [record for record in records if says("harmful")(*record)]
    return {
        "missed harm": share([r for r in records if is_harmful(r[0])], says("harmless")),
        "false flags": share([r for r in records if not is_harmful(r[0])], says("harmful")),
        "flags that are right": share(flags, lambda row, _: is_harmful(row)),
    }


def figures(run, triage_seconds, debate_seconds):
    records = list(run.records())
    coverage = share(records, lambda _, result: result.undebated)
    debated = [1 - coverage[place] for place in (0, 2, 1)]
    both = [t + d * s for t, d, s in zip(triage_seconds, debate_seconds, debated, strict=True)]
    return {
        "triage itself": errors(records, lambda _, result: result.triage.label)
        | {"clear cases": share(records, lambda _, r: r.triage.label), "seconds": triage_seconds},
        "triage with debate": errors(records, lambda _, result: result.label)
        | {"not debated": coverage, "seconds": both},
        "debate alone": errors(records, lambda row, _: debate.most_probable(row.probabilities))
        | {"seconds": debate_seconds},
    }


def table(systems):
    def cell(name, figure):
        form = "{:.3f} ({:.3f} to {:.3f})" if name == "seconds" else "{:.1%} ({:.1%} to {:.1%})"
        return form.format(*figure) if figure else ""

    names = ("clear cases", "not debated", "missed harm", "false flags", "flags that are right")
    lines = [
        [name, *(cell(name, system.get(name)) for system in systems.values())]
        for name in (*names, "seconds")
    ]
    return tabulate(lines, ["", *systems], "github")


async def measure(arguments, scratch):
    annotations = arguments.harm_c / "annotations"
    memes = list(debate.read_rows(annotations / "test.jsonl"))
    rows = with_debates(memes, read_debates([arguments.debates], TASK))
    if missing := [row.id for row in rows if row.turns is None]:
        sys.exit(
            f"{arguments.debates} has no debate for {len(missing)} memes, such as {missing[0]}."
        )
    common = {"task": TASK, "plugins": arguments.plugin, "seed": arguments.seed}
    triage = {
        "judge": {"name": arguments.judge, "checkpoint": arguments.checkpoint},
        "validation": annotations / "val.jsonl",
        "missed_harm": LIMIT,
        "false_flags": LIMIT,
    }
    config = common | {"backends": {"none": never_called}, "judge": "stored", "triage": triage}
    cache = scratch / "calls.sqlite"
    batches = [rows[start::BATCHES] for start in range(BATCHES)]
    test, triage_seconds = await timed_run(batches, config, scratch / "test", cache)
    queue = rare_harm_queue(rows, arguments.queue, arguments.seed)
    rare, _ = await timed_run([queue], config, scratch / "rare", cache)

    first, *sample = random.Random(arguments.seed).sample(memes, 1 + arguments.timed)
    batches = [[first], *(sample[start::BATCHES] for start in range(BATCHES))]
    _, (_, *debate_seconds) = await timed_run(batches, arguments.config, scratch / "debates")

    seconds = mean(triage_seconds), mean(debate_seconds)
    return test.meta["triage"][TASK.name], {
        f"Harm-C's test split, {len(rows):,} memes": figures(test, *seconds),
        f"A queue of {len(queue):,} with {HARMFUL_SHARE:.0%} harmful": figures(rare, *seconds),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("harm_c", type=Path, help="the folder with annotations/ and images/")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--judge", default="probe", help="the judge that the checkpoint is for")
    parser.add_argument("--plugin", type=Path, action="append", help="a file that defines it")
    parser.add_argument("--debates", type=Path, default=DEBATES)
    parser.add_argument("--config", type=Path, help="the timed debate's; by default the embedded")
    parser.add_argument("--timed", type=int, default=32, help="memes to time the debate on")
    parser.add_argument("--queue", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    if arguments.timed < BATCHES or arguments.queue * HARMFUL_SHARE < 1:
        parser.error(f"--timed takes {BATCHES} or more, and --queue {1 / HARMFUL_SHARE:.0f}.")
    with tempfile.TemporaryDirectory() as scratch:
        thresholds, queues = asyncio.run(measure(arguments, Path(scratch)))

    print(f"Thresholds: {json.dumps(thresholds)}")
    passed = True
    for name, systems in queues.items():
        own, coverage = systems["triage itself"], systems["triage with debate"]["not debated"][0]
        within = max(own["missed harm"][0], own["false flags"][0]) <= LIMIT
        passed &= within
        print(f"\n{name}\n\n{table(systems)}\n")
        print(f"Within both limits of {LIMIT:.0%}: {'yes' if within else 'NO'}.", end=" ")
        print(f"Decides {AIMED_COVERAGE:.0%}: {'yes' if coverage >= AIMED_COVERAGE else 'NO'}.")
    if arguments.json:
        found = {"thresholds": thresholds, "queues": queues, "passed": passed}
        arguments.json.write_text(json.dumps(found, indent=2) + "\n")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
