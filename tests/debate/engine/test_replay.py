"""Resuming a run after the toolkit itself has changed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import debate
from debate.components import code_identity as identity
from debate.engine import replay as replaying
from debate.tasks import task
from tests.debate.engine.test_triage import posts, triaged
from tests.debate.harness import COMMAND, Model, exported, hosted, rows, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(identity, "toolkit_digest", lambda: "upgraded")


def test_an_edit_that_changes_no_result_resumes_and_one_that_does_is_refused(server):
    write_project(rows(2), hosted(server))
    debate.run("in.jsonl", "debate.yaml", limit=1, progress=False)
    copy = Path("upgraded/debate")
    shutil.copytree(Path(debate.__file__).parent, copy)

    def resume_after(file, old, new):
        source = (copy / file).read_text()
        assert old in source
        (copy / file).write_text(source.replace(old, new))
        env = os.environ | {"PYTHONPATH": str(copy.parent.resolve())}
        command = [*COMMAND, "run", "in.jsonl"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    outcome = resume_after(
        "agents/llm_debater.py", "    persona:", "    novel: int = 0\n    persona:"
    )
    assert (outcome.returncode, server.count) == (0, 6), outcome.stderr
    assert "Replaying" in outcome.stderr
    before = exported("runs/in")
    outcome = resume_after("records/transcript.py", "return turn.text", "return turn.text[1:]")
    assert (outcome.returncode, server.count, exported("runs/in")) == (2, 6, before)
    assert "another result" in outcome.stderr


def test_a_changed_default_prompt_is_refused_with_no_call(upgrade, monkeypatch):
    run(rows(2), Model(), sections={"budget": {"calls": 1}})
    upgrade()
    changed = task._default_templates() | {"argue": "Argue {{ stance }}."}
    monkeypatch.setattr(task, "_default_templates", lambda: changed)
    with pytest.raises(debate.UsageError, match="makes other calls for 'r0'"):
        run(rows(2), model := Model(), sections={"budget": {"calls": 1}})
    assert not model.requests


def test_edited_rows_are_redone_and_the_replay_happens_once(upgrade, monkeypatch):
    run(rows(3), Model())
    upgrade()
    source = [{"id": "r0", "text": "edited"}, *rows(3)[1:]]
    resumed = run(source, model := Model())
    assert (len(model.requests), resumed.summary.cached_calls) == (3, 0)
    monkeypatch.setattr(replaying, "process_all", None)
    assert run(source, Model()).summary.complete


def test_a_changed_config_is_still_refused(upgrade):
    run(rows(1), Model())
    upgrade()
    with pytest.raises(debate.UsageError, match="seed was 0"):
        run(rows(1), Model(), sections={"seed": 1})


def test_a_run_with_triage_and_reposts_resumes(upgrade):
    source = posts(0.1, 0.5, 0.5, 0.9)
    triaged(source, limit=3)
    upgrade()
    assert exported(triaged(source)) == exported(triaged(source, out="fresh"))
