"""The paper's tables run as they are written, with tiny models and data in place of the real."""

import json
from pathlib import Path

import pytest
import yaml

import debate
from debate.config.loader import build_config, read_config
from debate.sweeps.plan import SweepFile, plan
from debate.sweeps.trainee import Trainee
from tests.judges.trained import tiny

RECIPES = Path(__file__).parents[2] / "examples" / "explainhm"


@pytest.mark.parametrize("file", sorted(RECIPES.glob("table-*.yaml")), ids=lambda file: file.stem)
def test_every_variant_is_a_valid_config(file):
    sweep = SweepFile.model_validate(yaml.safe_load(file.read_text()) | {"seeds": [0]})
    for run in plan(sweep):
        data, _ = read_config(RECIPES / sweep.config)
        for changes in run.changes:
            data, _ = read_config(data, changes)
        config = build_config(data, RECIPES)
        assert Trainee(data, RECIPES).untrained_config(for_examples=True).task == config.task
        assert getattr(config.judge, "sides", "all") in ("all", "preferred", *config.task.labels)
        assert all(set(counts) == set(config.task.labels) for counts in sweep.expect.values())


def test_table_2_trains_and_scores_every_ablation(tmp_path):
    models = tiny.save_models(tmp_path / "models")
    for name, count in (("train", 6), ("test", 4)):
        rows = tiny.posts(tmp_path / "images", count, seed=count)
        kept = ({key: row[key] for key in ("id", "text", "image", "label")} for row in rows)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, kept)))
    sweep = yaml.safe_load((RECIPES / "table-2-harm-c.yaml").read_text())
    sweep |= {"config": RECIPES / sweep["config"], "expect": {}, "seeds": [0]}
    sweep["train"] = {"data": tmp_path / "train.jsonl", "validation": tmp_path / "test.jsonl"}
    sweep["variants"]["no image fusion"]["enrichers"] = [{"name": "caption", "backend": "llava"}]
    overrides = {
        "backends.llava": lambda request: "It is harmful.",
        "judge.model": models["t5"],
        "judge.vision": models["clip"],
        "judge.training.epochs": 1,
    }
    out, test = tmp_path / "sweep", tmp_path / "test.jsonl"
    comparison = debate.sweep(sweep, input=test, overrides=overrides, out=out, progress=False)
    assert [run.complete for run in comparison.runs] == [True] * 9
    trained = [debate.Checkpoint.read(folder) for folder in out.glob("*/checkpoint")]
    assert len({checkpoint.identity for checkpoint in trained}) == 8
