"""Tiny real models, whose folders and checkpoints only the driver has."""

import pytest

import debate
from debate_judges.trained import labeller, probing, reasoner
from debate_memes import debate_examples, inpaint, lettering
from debate_transformers import engine
from tests.debate.harness import Model, config, exported
from tests.judges.trained import tiny
from tests.plugins.transformers.models import save_tiny_llava


def outcome(run):
    """A local model's last digits depend on what else is in its batch."""
    return [
        row | {"probabilities": pytest.approx(row["probabilities"], abs=0.01), "triage": None}
        for row in run
    ]


def written(run):
    """The debaters' replies, which are too short to count as arguments."""
    return sorted(reply.text for _, result in run.records() for _, reply in run.calls(result))


def test_a_backend_two_judges_and_the_writer_give_the_same_on_replicas(
    project, cluster, monkeypatch
):
    models, llava = tiny.save_models(project.folder), save_tiny_llava(project.folder / "llava")
    rows = tiny.posts(project.folder / "images", 16)
    reasons = [row | {"label": "harmful", "references": ["it mocks the dogs"]} for row in rows]
    fused = {"model": models["t5"], "vision": models["siglip"], "training": tiny.schedule(1)}
    for data, section, entry in [
        (rows, "judge", {"name": "probe", "encoders": [models["siglip"]], "replicas": 2}),
        (rows, "judge", {"name": "fusion", "order": "fixed"} | fused),
        (reasons, "explainer", {"name": "writer", "max_new_tokens": 4} | fused),
    ]:
        debate.train(data, {"task": tiny.TASK, section: entry}, out=entry["name"], progress=False)
    assert "replicas" not in (project.folder / "probe/checkpoint.json").read_text()
    debate.export(
        debate.run(tiny.posts(project.folder / "images", 16, seed=1), config(Model()), out="old"),
        "validation.jsonl",
    )
    settings = {
        "task": tiny.TASK,
        "backends": {"m": {"provider": "transformers", "model": str(llava), "dtype": "float32"}},
        "debaters": {"max_tokens": 4},
        "judge": {"name": "fusion", "checkpoint": "fusion"},
        "explainer": {"name": "writer", "checkpoint": "writer", "abstain": False},
        "triage": {"judge": {"name": "probe", "checkpoint": "probe"}, "check": 1},
    }
    settings["triage"] |= {"validation": "validation.jsonl", "missed_harm": 0.5, "false_flags": 0.5}
    unseen = tiny.posts(project.folder / "images", 4, seed=2)
    unseen = [{key: row[key] for key in ("id", "text", "image")} for row in unseen]
    alone = debate.run(unseen, settings, out="alone", progress=False)

    for loader in (probing.Prober, labeller.Labeller, reasoner.Reasoner):
        monkeypatch.setattr(loader, "__init__", lambda *_: pytest.fail("The driver loaded it."))
    monkeypatch.delattr(engine, "load_model")
    replicas = {"address": cluster.address}
    parts = ("backends.m", "judge", "explainer", "triage.judge")
    overrides = {f"{part}.replicas": replicas for part in parts}
    run = debate.run(unseen, settings, overrides=overrides, out="run", progress=False)

    before = exported(run)
    assert run.summary.counts == {"decided": 4}
    assert [row | {"triage": None} for row in run] == outcome(alone)
    assert written(run) == written(alone)
    assert all(written(run))
    assert run.meta["revisions"] == alone.meta["revisions"]
    below, alone_below = (each.meta["triage"]["posts"]["clear_below"] for each in (run, alone))
    assert below == pytest.approx(float(alone_below), abs=0.01)
    # The same run goes on without replicas, and has nothing left to do.
    assert exported(debate.run(unseen, settings, out="run", progress=False)) == before


def test_an_inpainted_image_is_painted_on_a_replica_and_kept_in_the_run(
    project, cluster, monkeypatch
):
    image = project.folder / "meme.png"
    image.write_bytes(debate_examples()["demo"].with_name("coffee.png").read_bytes())
    rows, settings = [{"image": str(image)}], config(Model(), enrichers=["inpaint"])
    alone = debate.run(rows, settings, out="alone", progress=False)
    monkeypatch.delattr(lettering, "_find")
    monkeypatch.delattr(inpaint, "_paint_over")
    overrides = {"enrichers.0.replicas": {"address": cluster.address}}
    run = debate.run(rows, settings, overrides=overrides, out="run", progress=False)
    assert exported(run) == exported(alone)
    [painted], [at_home] = (project.folder.glob(f"{out}/media/*/*") for out in ("run", "alone"))
    assert painted.read_bytes() == at_home.read_bytes()
