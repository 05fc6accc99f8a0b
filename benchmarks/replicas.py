"""Time replicas on a local Ray: how they scale, and how many items a second one driver feeds.

    python -m benchmarks.replicas [--seconds N] [--items N] [--json FILE]

Scaling: a model takes one call at a time and only waits, on 1 replica and on 8. Ceiling: an instant
model on 2 replicas, and in the driver's own process, with a distinct 150 kB JPEG for each item.
Start-up is the time until the first call reaches a model, and is left out of each rate. The exit
status is 1 if 8 replicas give less than 7 times one.
"""

import argparse
import io
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
from pydantic import PrivateAttr
from tabulate import tabulate

import debate

REPLICAS = 8
MIN_SPEED_UP = 7
CALL_SECONDS = 0.1
CALLS_AN_ITEM = 3
ARGUMENT = "The picture and its words support that. " * 8


class Waiting(debate.Backend):
    """Each argument says when its call began."""

    seconds: float

    _batcher = PrivateAttr()

    def model_post_init(self, context):
        self._batcher = debate.Batcher(self._wait, 1)

    async def complete(self, request):
        started = time.time()
        if self.seconds:
            await self._batcher(request)
        text = "harmful" if request.choices else f"{started} {ARGUMENT}"
        return debate.Reply(text=text)

    def _wait(self, requests):
        time.sleep(self.seconds)
        return [None] * len(requests)


class Clocked(debate.Judge):
    """Notes the driver's clocks as each item ends."""

    inner: debate.JudgeOption

    _ends = PrivateAttr(default_factory=list)

    async def decide(self, case, transcript):
        verdict = await self.inner.decide(case, transcript)
        self._ends.append((time.time(), time.process_time()))
        return verdict


def memes(folder, count):
    """Bytes after a JPEG's end make each file distinct, without encoding it again."""
    noise = np.random.default_rng(0).integers(0, 256, (150, 150, 3), dtype=np.uint8)
    PIL.Image.fromarray(noise).resize((640, 640)).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    for number in range(count):
        (file := folder / f"{number}.jpg").write_bytes(jpeg.getvalue() + b"%d" % number)
        yield {"id": number, "text": f"Meeting {number} could be an email", "image": str(file)}


def measure(name, rows, folder, **backend):
    judge = Clocked(inner={"name": "llm", "order": "fixed"})
    config = {"backends": {"m": Waiting(**backend)}, "judge": judge, "enrichers": []}
    began = time.time()
    run = debate.run(rows, config, out=folder / name, progress=False)
    if run.summary.counts != {"decided": len(rows)}:
        raise SystemExit(f"Not every item was decided: {run.summary.counts}")
    first_call = min(float(turn["text"].split()[0]) for row in run for turn in row["turns"])
    (_, first_cpu), (last, last_cpu) = judge._ends[0], judge._ends[-1]
    return {
        "case": name,
        "items": len(rows),
        "start_up_s": first_call - began,
        "items_a_second": len(rows) / (last - first_call),
        "driver_cpu_ms_an_item": 1000 * (last_cpu - first_cpu) / (len(rows) - 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=15, help="of waiting, for each replica")
    parser.add_argument("--items", type=int, default=3000, help="for the ceiling")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    each = max(2, round(arguments.seconds / CALL_SECONDS / CALLS_AN_ITEM))
    waits = {"seconds": CALL_SECONDS, "concurrency": 4}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = list(memes(folder, max(arguments.items, each * REPLICAS)))
        image_kb = Path(rows[0]["image"]).stat().st_size / 1000
        many = rows[: arguments.items]
        runs = [
            measure("waiting-1", rows[:each], folder, replicas=1, **waits),
            measure("waiting-8", rows[: each * REPLICAS], folder, replicas=REPLICAS, **waits),
            measure("instant-2", many, folder, replicas=2, seconds=0, concurrency=32),
            measure("instant-no-ray", many, folder, seconds=0, concurrency=64),
        ]
    speed_up = runs[1]["items_a_second"] / runs[0]["items_a_second"]
    passed = speed_up >= MIN_SPEED_UP
    print(tabulate(runs, "keys", "github", floatfmt=".2f"))
    print(f"\n{REPLICAS} replicas give {speed_up:.2f} times one. An image is {image_kb:.0f} kB.")
    text = json.dumps({"runs": runs, "speed_up": speed_up, "image_kb": image_kb, "passed": passed})
    print(f"\n{text}")
    if arguments.json:
        arguments.json.write_text(text + "\n")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
