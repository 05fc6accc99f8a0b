"""Resuming a run after the toolkit itself has changed."""

from importlib.metadata import version
from pathlib import Path

import pytest

import debate
from debate.components import code_identity
from debate.tasks import task
from tests.debate.engine.test_triage import posts, triaged
from tests.debate.harness import Model, cli, exported, hosted, rows, run, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server


@pytest.fixture
def upgrade(monkeypatch):
    """Makes it another version, which words the judge's prompt differently."""

    def install():
        changed = task._default_templates() | {
            "judge": "Say only one of: {{ choices | join(', ') }}."
        }
        monkeypatch.setattr(task, "_default_templates", lambda: changed)
        monkeypatch.setattr(code_identity, "toolkit_digest", lambda: "upgraded")
        code_identity.toolkit_version.cache_clear()

    yield install
    code_identity.toolkit_version.cache_clear()


def test_finished_results_are_kept_and_a_mix_is_reported_with_its_remedy(server, upgrade):
    write_project([row | {"label": "harmful"} for row in rows(3)], hosted(server))
    cli("run", "in.jsonl", "--limit", "2")
    before = exported("runs/in")
    upgrade()
    assert "mixes" not in cli("run", "in.jsonl", "--limit", "2").stderr
    assert (server.count, exported("runs/in")) == (6, before)

    outcome = cli("run", "in.jsonl")
    assert (outcome.exit_code, server.count) == (0, 9)
    assert "mixes versions" in outcome.stderr
    assert f"1 from {version('debate-toolkit')}+upgraded" in outcome.stderr
    assert "-o NEW_RUN --cache runs/in" in outcome.stderr

    redone = cli("run", "in.jsonl", "-o", "new", "--cache", "runs/in")
    assert server.count == 11, "only the two judgements whose prompt changed are paid for"
    assert "mixes" not in redone.stderr


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ([], ["seed=1"], "seed was 0"),
        (["protocol.rounds=2"], [], "protocol.rounds was 2 and is now 1"),
        ([], ["task.templates.argue=Go."], "task.templates.argue"),
        ([], ["task.policy=Be kind."], "task.policy"),
    ],
)
def test_what_the_user_changed_meanwhile_is_still_refused(upgrade, before, after, cause):
    run(rows(1), Model(), overrides=before)
    upgrade()
    with pytest.raises(debate.UsageError, match=cause):
        run(rows(1), Model(), overrides=after)


def test_a_shipped_tasks_new_prompt_is_no_change_of_the_users(upgrade):
    class Shipped:
        @debate.hookimpl
        def debate_tasks(self):
            return {"shipped": Path("shipped.yaml")}

    start = "question: Is it fine?\nlabels: [harmless, harmful]\ntemplates:\n  argue: "
    debate.register(plugin := Shipped())
    try:
        Path("shipped.yaml").write_text(start + "Argue.")
        run(rows(1), Model(), sections={"task": "shipped"})
        upgrade()
        Path("shipped.yaml").write_text(start + "Argue well.")
        assert run(rows(1), model := Model(), sections={"task": "shipped"}).summary.complete
        assert not model.requests
    finally:
        debate.unregister(plugin)


def test_a_run_with_triage_and_reposts_resumes(upgrade):
    source = posts(0.1, 0.5, 0.5, 0.9)
    before = list(triaged(source, limit=3))
    upgrade()
    assert list(triaged(source))[:3] == before
