"""Edits and moves that change no result must not cost users their runs or checkpoints."""

import json
import shutil
from pathlib import Path

import pytest

import debate
from debate.components import code_identity as identity
from tests.debate.harness import hosted, rows, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.formats.stored import HERE


def test_an_edit_to_a_built_in_backend_keeps_its_stored_calls(server, monkeypatch):
    run(rows(2), hosted(server))
    monkeypatch.setattr(identity, "toolkit_digest", lambda: "upgraded")
    monkeypatch.setattr(identity, "_package_sources", lambda path: (b"edited = True",))
    assert run(rows(2), hosted(server)).summary.complete
    assert server.count == 6


def test_a_checkpoint_from_before_an_option_existed_takes_the_config_that_trained_it():
    file = shutil.copytree(HERE / "checkpoints-1/fusion", Path("fusion")) / "checkpoint.json"
    stored = json.loads(file.read_text())
    del stored["options"]["training"]["warmup"]
    file.write_text(json.dumps(stored))
    judge = stored["options"] | {"checkpoint": "fusion"}
    assert debate.load_config({"task": stored["task"], "judge": judge}).judge.training.epochs == 12
    with pytest.raises(debate.UsageError, match="another 'training'"):
        debate.load_config({"task": stored["task"], "judge": judge | {"training": {"epochs": 1}}})


def test_a_writer_takes_the_config_that_trained_it_though_its_defaults_have_changed():
    folder = HERE / "checkpoints-1/writer"
    stored = debate.Checkpoint.read(folder)
    part = {"epochs": stored.options["training"]["epochs"]}
    writer = {"name": "writer", "checkpoint": folder, "training": part}
    loaded = debate.load_config({"task": stored.task, "explainer": writer}).explainer
    assert loaded.training.train_embeddings is True


@pytest.mark.slow
def test_a_run_resumes_after_its_checkpoint_has_moved():
    shutil.copytree(HERE / "checkpoints-1", ".", dirs_exist_ok=True)

    def judge(checkpoint):
        config = {"task": "task.yaml", "judge": {"name": "probe", "checkpoint": checkpoint}}
        config["backends"] = {"unused": lambda request: ""}
        return list(debate.run("posts.jsonl", config, out="run", progress=False))

    assert judge("probe") == judge(Path("probe").rename("moved"))
