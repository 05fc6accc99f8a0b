"""Checkpoints that earlier releases wrote. If one fails here, users' will too: fix the code."""

import json
import shutil
from pathlib import Path

import pytest

from debate.training.checkpoint import FORMAT
from tests.debate.harness import cli
from tests.formats.stored import HERE, TRAINED, in_float32, on_disk, outputs, read_json


@pytest.fixture(params=sorted(HERE.glob("checkpoints-*")), ids=lambda folder: folder.name)
def expected(request, tmp_path, monkeypatch):
    """Works in a copy of the stored checkpoints, and gives what each said when it was recorded."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "project"))
    with in_float32():
        yield read_json(Path("expected.json"))


def test_the_current_format_has_stored_checkpoints():
    assert (HERE / f"checkpoints-{FORMAT}").is_dir()


@pytest.mark.parametrize("name", TRAINED)
def test_it_gives_the_recorded_outputs(expected, name):
    assert len(set(expected[name])) > 1
    assert outputs(name, "run") == pytest.approx(expected[name], abs=0.01)


@pytest.mark.usefixtures("expected")
@pytest.mark.parametrize(
    "command",
    [
        "run posts.jsonl --set judge.name=probe --set judge.checkpoint=probe",
        "run posts.jsonl --set judge.name=fusion --set judge.checkpoint=fusion",
        "explain posts.jsonl --set explainer.name=writer --set explainer.checkpoint=writer",
        "train posts.jsonl --val posts.jsonl --what writer -o writer",
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(command):
    for name in TRAINED:
        Path(name, "checkpoint.json").write_text(json.dumps({"format": 99, "all": "different"}))
    before = on_disk()
    outcome = cli(*command.split(), "--set", "task=task.yaml")
    assert outcome.exit_code == 2
    assert "is from a newer release: it has format 99" in outcome.stderr
    assert "Upgrade debate-toolkit" in outcome.stderr
    assert on_disk() == before
