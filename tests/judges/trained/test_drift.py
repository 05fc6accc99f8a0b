"""A trained judge stops deciding on items that are unlike those that it was validated on."""

import asyncio
import json
import random
from pathlib import Path

import numpy as np
import pytest

import debate
from debate_judges.trained.drift import MIN_ITEMS, WINDOW, Guard, Reference
from tests.debate.media.posts import lettered
from tests.judges.trained import tiny

TASK = debate.Task(**tiny.TASK)


def vectors(count, harm, *, topic=0.0, seed=0):
    """The first feature is the label, and the second the topic."""
    found = np.random.default_rng(seed).normal(size=(count, 20))
    found[: round(harm * count), 0] += 6
    found[:, 1] += topic
    return found


@pytest.fixture
def reference():
    examples = [debate.Example(item=debate.Item(id="1"), gold=label) for label in TASK.labels]
    half = [examples[1]] * 50 + [examples[0]] * 50
    job = debate.TrainingJob(TASK, half, half, Path(), Path())
    return Reference.of([*vectors(100, 0.5, seed=1), *vectors(100, 0.5, seed=2)], job)


def test_the_shift_is_a_size_whatever_the_count(reference):
    for count in (20, 200):
        shifts = [reference.shift(vectors(count, 0.5, topic=3, seed=n))[0] for n in range(40)]
        assert np.mean(shifts) == pytest.approx(9 / 29, abs=0.05)


@pytest.mark.parametrize("harm", [0, 0.02, 0.5, 1])
def test_another_share_of_harm_is_no_drift(reference, harm):
    guard = Guard(reference, moving=False)
    for seed in range(50):
        guard.test_sample(vectors(MIN_ITEMS + seed, harm, seed=seed))
        assert guard.drift is None


def test_a_stream_stops_soon_after_a_change_and_recovers(reference, caplog):
    guard, states = Guard(reference, moving=True), []
    familiar, foreign = vectors(2000, 0.1), vectors(100, 0.1, topic=3)
    for vector in (*familiar, *[foreign[0]] * 100, *foreign, *familiar[:100]):
        guard.observe(vector)
        states.append(guard.drift is not None)
    assert not any(states[:2100])
    assert all(states[2100 + WINDOW : 2200])
    assert not any(states[2200 + WINDOW :])
    assert len(caplog.records) == 3


@pytest.fixture(params=["probe", "fusion"])
def checkpoint(request, models, fusion, tmp_path):
    probe = {"task": tiny.TASK, "judge": {"name": "probe", "encoders": [models["siglip"]]}}
    config = probe if request.param == "probe" else fusion(turns="none")
    return debate.train(tiny.posts(tmp_path / "i", 60), config, out="judge", progress=False)


def foreign_posts(count):
    for n in range(count):
        lettered("", (40, 40), (n, 255 - n, 40)).save(f"green-{n}.png")
    return [
        {"id": f"g{n}", "text": "the red frogs " * (1 + n % 3), "image": f"green-{n}.png"}
        for n in range(count)
    ]


@pytest.mark.slow
def test_a_file_is_tested_before_its_first_verdict(checkpoint, judged, tmp_path, caplog):
    familiar = [row for row in tiny.posts(tmp_path / "i", 60, seed=1) if row["label"] == "harmless"]
    assert {row["status"] for row in judged(familiar, checkpoint, "familiar")} == {"decided"}
    foreign = foreign_posts(80)
    done = judged(foreign, checkpoint, "foreign")
    assert all(row["status"] == "undecided" and row["probabilities"] for row in done)
    [reason] = {row["reason"] for row in done}
    assert caplog.text.count(reason) == 1
    assert debate.Run("foreign").meta["drift"] == reason
    shuffled = random.Random(0).sample(foreign, len(foreign))
    assert {row["reason"] for row in judged(shuffled, checkpoint, "shuffled")} == {reason}
    for rows, guard in ((foreign[:5], True), (foreign[:30], False)):
        done = judged(rows, checkpoint, f"guard-{guard}", drift_guard=guard)
        assert {row["status"] for row in done} == {"decided"}
    assert caplog.text.count("With fewer than") == 1


@pytest.mark.slow
@pytest.mark.parametrize("checkpoint", ["probe"], indirect=True)
def test_a_probe_from_the_first_release_is_guarded_too(checkpoint, judged, tmp_path):
    stored = json.loads(Path("judge/checkpoint.json").read_text())
    del stored["values"]["reference"]
    Path("judge/checkpoint.json").write_text(json.dumps(stored))
    assert all(row["label"] for row in judged(tiny.posts(tmp_path / "i", 30, seed=1), checkpoint))
    assert not any(row["label"] for row in judged(foreign_posts(30), checkpoint, "foreign"))


@pytest.mark.slow
@pytest.mark.parametrize("checkpoint", ["probe"], indirect=True)
def test_in_a_service_triage_hands_foreign_items_to_the_debate(checkpoint, tmp_path):
    held = tiny.posts(tmp_path / "i", 30, seed=2)
    Path("held.jsonl").write_text("".join(json.dumps(row) + "\n" for row in held))
    triage = {"judge": {"name": "probe", "checkpoint": "judge"}, "validation": "held.jsonl"}
    triage |= {"missed_harm": 0.3, "false_flags": 0.3, "check": 0}
    config = {"task": tiny.TASK, "backends": {"m": lambda _: "harmless"}, "triage": triage}

    async def serve():
        states = []
        async with debate.open_service(config, out="served") as service:
            for rows in (foreign_posts(30), tiny.posts(tmp_path / "i", 60, seed=3)):
                sent = [debate.Submission(r["text"], Path(r["image"]).read_bytes()) for r in rows]
                await asyncio.gather(*map(service.judge, sent))
                states.append((service.drift, debate.Run("served").meta.get("drift")))
        return states

    (drift, stored), recovered = asyncio.run(serve())
    assert (stored, recovered) == (drift, (None, None))
    stopped = [x for _, x in debate.Run("served").records() if x.triage.doubt == "drift"]
    assert len(stopped) >= 11
    assert all(result.turns and result.triage.reason == drift for result in stopped)
