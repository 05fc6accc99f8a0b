"""The drift guard of a probe that was trained on Harm-C, on Harm-C's test split and on MultiOFF.

    python -m benchmarks.media_drift CHECKPOINT HARM_C_TEST MULTIOFF_TEST

The last two are input files. Features are kept beside the checkpoint, so only the first run is
long. The exit status is 1 if a target is missed.
"""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import debate
from debate_judges.probe import Probe
from debate_judges.trained.drift import Guard

SAMPLES = 200
STREAM = 10_000
CHANGES = 50


def judge(file, checkpoint, **options):
    """The share that it decides, and the CPU seconds that this takes."""
    entry = {"name": "probe", "checkpoint": checkpoint} | options
    config = {"protocol": "direct", "enrichers": [], "judge": entry}
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        run = debate.run(file, config, out=out, progress=False)
        return run.statuses().get("decided", 0) / len(run), time.process_time() - started


def examples_in(file):
    for row in debate.read_rows(file):
        item = debate.Item(id=row.id, text=row.text, image=debate.Image.from_path(row.image))
        yield debate.Example(item=item, gold=row.gold)


def embedded(probe, file):
    examples, task = list(examples_in(file)), probe.trained.task
    harmful = [task.label_for(example.gold) == task.flagged for example in examples]
    return np.array(probe.embed(examples)), np.array(harmful)


def false_alarms_in_samples(reference, vectors, harmful, draw):
    alarms = 0
    for _ in range(SAMPLES):
        count = draw.integers(30, 201)
        bad = round(count * draw.uniform(0.02, 0.5))
        parts = [draw.choice(vectors[harmful], bad, False)]
        parts.append(draw.choice(vectors[~harmful], count - bad, False))
        guard = Guard(reference, moving=False)
        guard.test_sample(draw.permutation(np.vstack(parts))[:64])
        alarms += guard.drift is not None
    return alarms


def states(reference, stream):
    guard = Guard(reference, moving=True)
    return np.array([guard.observe(vector) or guard.drift is not None for vector in stream])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("checkpoint", "familiar", "foreign"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    kept = {"features": given.checkpoint.parent / "features"}
    decided = [judge(file, given.checkpoint, **kept)[0] for file in (given.familiar, given.foreign)]
    print(f"It decides {decided[0]:.0%} of the familiar memes and {decided[1]:.0%} of the others.")

    probe, draw = Probe(checkpoint=given.checkpoint, **kept), np.random.default_rng(0)
    (familiar, harmful), (foreign, _) = (
        embedded(probe, f) for f in (given.familiar, given.foreign)
    )
    alarms = false_alarms_in_samples(probe.reference, familiar, harmful, draw)
    print(f"{alarms} of {SAMPLES} familiar samples set it off.")
    started = time.process_time()
    stream = states(probe.reference, draw.choice(familiar, STREAM))
    watching = (time.process_time() - started) / STREAM
    false = int((np.diff(stream.astype(int), prepend=0) > 0).sum())
    changes = (
        np.vstack([draw.choice(each, 100, False) for each in (familiar, foreign)])
        for _ in range(CHANGES)
    )
    delays = [[*states(probe.reference, each)[100:], True].index(True) + 1 for each in changes]
    print(f"In a stream: {false} false alarms in {STREAM:,} items, which repeat the familiar ones.")
    print(f"It fires {np.median(delays):.0f} items after a change, and at worst {max(delays)}.")

    # With every feature kept, the difference is the guard's own work, and not the encoder's noise.
    on, off = (judge(given.familiar, given.checkpoint, drift_guard=x)[1] for x in (True, False))
    with tempfile.TemporaryDirectory() as empty:
        fresh = Probe(checkpoint=given.checkpoint, features=empty)
        examples = list(examples_in(given.familiar))[:40]
        fresh.predict(examples[:8])
        started = time.process_time()
        fresh.predict(examples[8:])
        judging = (time.process_time() - started) / 32
    added = (on - off) / len(familiar) / judging, watching / judging
    print(f"To {judging:.2f} CPU s a meme, a run adds {added[0]:.1%} and a stream {added[1]:.1%}.")
    met = decided[1] <= 0.1 and alarms <= 0.05 * SAMPLES and false <= 1 and max(delays) <= 50
    return 0 if met and max(added) < 0.05 else 1


if __name__ == "__main__":
    sys.exit(main())
