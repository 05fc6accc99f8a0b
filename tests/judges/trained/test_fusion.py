import json

import pytest
import torch
from safetensors.torch import load_file

import debate
from debate_judges.fusion import FusionJudge
from debate_judges.trained import loop
from debate_judges.trained.towers import Towers
from tests.judges.trained import tiny

LABELS = ("harmless", "harmful")


def train(rows, config, out="checkpoint", **options):
    return debate.train(rows, config, out=out, progress=False, **options)


def accuracy(exported):
    return sum(row["label"] == row["gold"] for row in exported) / len(exported)


@pytest.mark.parametrize(("model", "vision"), [("t5", "siglip"), ("roberta", "clip")])
def test_it_learns_what_only_the_image_shows(fusion, judged, tmp_path, model, vision):
    rows, unseen = (tiny.posts(tmp_path / "i", n, seed=n) for n in (64, 30))
    seeing = train(rows, fusion(6, model=model, vision=vision))
    exported = judged(unseen, seeing)
    assert accuracy(exported) == 1
    assert exported[0]["explanation"] == "it is kind"
    blind = train(rows, fusion(6, model=model, vision=None), "blind")
    assert accuracy(judged(unseen, blind, "judged-blind")) < 0.8


def test_it_learns_what_only_the_debate_says(fusion, judged, tmp_path):
    rows, unseen = (tiny.posts(tmp_path / "i", n, clue="debate", seed=n) for n in (64, 30))
    assert accuracy(judged(unseen, train(rows, fusion(12, vision=None)))) == 1


def test_it_clears_no_picture_when_it_learned_from_none(fusion, judged, tmp_path):
    rows, pictured = (tiny.posts(tmp_path / "i", n, clue="debate", seed=n) for n in (64, 8))
    plain = [{key: row[key] for key in row.keys() - {"image"}} for row in rows]
    checkpoint = train(plain, fusion(12))
    done = judged(pictured, checkpoint)
    assert "harmless" not in {row["label"] for row in done}
    assert all("no pictures" in (row["reason"] or row["notes"][0]) for row in done)
    assert accuracy(judged(plain[:8], checkpoint, "alike")) == 1


@pytest.mark.parametrize("stop_at", [2, 4, 7])
@pytest.mark.parametrize("average", [0, 0.9])
def test_a_resumed_training_equals_an_unbroken_one(fusion, tmp_path, monkeypatch, stop_at, average):
    rows, config = tiny.posts(tmp_path / "i", 32), fusion(3, training={"average": average})
    whole = train(rows, config, "whole")
    step, taken = loop.Trainer.step, []

    def counted(trainer, *arguments):
        taken.append(trainer.progress.step)
        if len(taken) == stop_at + 1:
            raise debate.StorageError("The power went.")
        return step(trainer, *arguments)

    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", -1)
    monkeypatch.setattr(loop.Trainer, "step", counted)
    with pytest.raises(debate.StorageError):
        train(rows, config, "broken")
    resumed = train(rows, config, "broken")
    assert taken == [*range(stop_at + 1), *range(stop_at, 12)]
    assert (resumed.weights, resumed.curves) == (whole.weights, whole.curves)
    assert train(rows, config | {"seed": 1}, "other").weights != whole.weights


def test_averaging_keeps_the_mean_of_the_last_steps(fusion, tmp_path, monkeypatch):
    step, states = loop.Trainer.step, []

    def watched(trainer, *arguments):
        loss = step(trainer, *arguments)
        states.append(trainer.network.fusion.project.weight.detach().clone())
        return loss

    monkeypatch.setattr(loop.Trainer, "step", watched)
    done = train(tiny.posts(tmp_path / "i", 32), fusion(3, training={"average": 0.5}))
    kept = load_file(done.folder / "fusion.safetensors")["project.weight"]
    assert kept.allclose(sum(states[6:]) / 6, atol=1e-6)
    assert not kept.allclose(states[-1], atol=1e-6)
    assert "The weights are the mean of the last 6 steps." in done.notes


def test_it_stops_early_and_keeps_the_best_epoch(fusion, tmp_path, monkeypatch):
    from debate_judges.trained.labeller import Labelling

    losses, states = iter([0.5, 0.2, 0.3, 0.4, 0.1]), []

    def validate(objective):
        states.append(objective.labeller.network.fusion.project.weight.clone())
        return {"validation_loss": next(losses), "temperature": len(states)}

    monkeypatch.setattr(Labelling, "validate", validate)
    done = train(tiny.posts(tmp_path / "i", 16), fusion(9, training={"patience": 2}))
    assert (len(done.curves), done.scores) == (4, {"validation_loss": 0.2})
    assert done.values["temperature"] == 2
    assert torch.equal(
        load_file("checkpoint/fusion.safetensors")["project.weight"], states[1].cpu()
    )


def test_image_features_are_computed_once_for_all_epochs_and_seeds(fusion, tmp_path, monkeypatch):
    see, seen = Towers.see, []
    monkeypatch.setattr(
        Towers, "see", lambda self, pixels: seen.extend(pixels) or see(self, pixels)
    )
    rows = tiny.posts(tmp_path / "i", 12)
    for seed in (0, 1):
        train(rows, fusion(2, training={"mixed_precision": True}) | {"seed": seed}, f"seed-{seed}")
    assert len(seen) == len({debate.Image.from_path(row["image"]).sha256 for row in rows})


def test_a_damaged_image_fails_its_own_item(fusion, judged, tmp_path):
    rows = tiny.posts(tmp_path / "i", 12)
    checkpoint = train(rows, fusion())
    (tmp_path / "i" / "p0-1.png").write_bytes(b"no picture")
    assert [row["status"] for row in judged(rows[:3], checkpoint)] == [
        "decided",
        "failed",
        "decided",
    ]
    with pytest.raises(debate.UsageError, match=r"p0-1\.png is damaged"):
        train(rows, fusion(), "again")


def test_the_ranker_is_asked_only_where_no_verdict_is_stored(fusion, tmp_path):
    rows, asked = tiny.posts(tmp_path / "i", 12, clue="text"), []
    for row in rows:
        del row["image"]
    del rows[0]["probabilities"]
    models = {"backends": {"m": lambda request: asked.append(request) or "harmful"}}
    checkpoint = train(rows, fusion(ranker=None, vision=None) | models)
    assert checkpoint.options["ranker"]["name"] == "llm"
    assert len(asked) == 2
    assert all(rows[0]["text"] in request.messages[0].text for request in asked)
    judge = {"name": "fusion", "checkpoint": "checkpoint"}
    run = debate.run(rows, {"task": tiny.TASK, "judge": judge} | models, out="run", progress=False)
    assert len(asked) == 4
    assert run.summary.counts == {"decided": 12}


def turn(stance, round, text, **more):
    return debate.Turn(speaker=stance, stance=stance, round=round, text=text, **more)


@pytest.mark.parametrize(
    ("options", "harmful", "expected"),
    [
        ({}, 0.9, "T f1 l1 f2 l2"),
        ({}, 0.1, "T l1 f1 l2 f2"),
        ({}, 0.5, "T l1 f1 l2 f2"),
        ({"order": "fixed"}, 0.9, "T l1 f1 l2 f2"),
        ({"order": "reversed"}, 0.1, "T f1 l1 f2 l2"),
        ({"turns": "closing"}, 0.9, "T f2 l2"),
        ({"turns": "none"}, 0.9, "T"),
        ({"sides": "harmless"}, 0.9, "T l1 l2"),
        ({"sides": "harmful"}, 0.1, "T f1 f2"),
        ({"sides": "preferred"}, 0.9, "T f1 f2"),
        ({"caption": True, "turns": "closing"}, 0.1, "T C l2 f2"),
    ],
)
def test_what_each_ablation_reads(options, harmful, expected):
    example = debate.Example(
        item=debate.Item(id="1", text="T", context={"caption": "C"}),
        turns=[turn(s, n, f"{s[4]}{n}") for n in (1, 2) for s in ("harmful", "harmless")],
        probabilities={"harmful": harmful, "harmless": 1 - harmful},
    )
    passages = FusionJudge(**options).passages(example, LABELS)
    assert " ".join(passage.split()[-1] for passage in passages) == expected


def test_a_checkpoint_refuses_what_it_was_not_made_for(fusion, judged, tmp_path):
    rows = tiny.posts(tmp_path / "i", 12)
    checkpoint = train(rows, fusion())
    assert {row["status"] for row in judged(rows, checkpoint, threshold=1)} == {"undecided"}
    with pytest.raises(debate.UsageError, match="trained with another 'turns'"):
        judged(rows, checkpoint, "other", turns="none")
    with pytest.raises(debate.UsageError, match="holds a 'fusion'"):
        judged(rows, checkpoint, "other", name="probe")
    config = {"task": tiny.TASK | {"question": "Is it spam?"}, "backends": {"m": lambda _: "a"}}
    config["judge"] = {"name": "fusion", "checkpoint": "checkpoint"}
    with pytest.raises(debate.UsageError, match="trained for the task 'posts'"):
        debate.run(rows, config, out="other", progress=False)
    with pytest.raises(debate.UsageError, match="must be trained first"):
        debate.run(rows, config | {"judge": "fusion"}, out="other", progress=False)
    file = tmp_path / "checkpoint" / "checkpoint.json"
    stored = json.loads(file.read_text())
    file.write_text(json.dumps(stored | {"weights": "retrained"}))
    with pytest.raises(debate.UsageError, match="the checkpoint"):
        judged(rows, checkpoint, threshold=1)
    file.write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(debate.StorageError, match="Upgrade debate-toolkit"):
        judged(rows, checkpoint)
