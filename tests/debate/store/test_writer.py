"""What a rerun keeps, redoes and refuses."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import debate
from tests.debate.harness import (
    Model,
    cli,
    exported,
    hosted,
    prompt,
    rows,
    run,
    statuses,
    write_project,
)
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.harness import plugin_file_writer as plugin_file_writer

JUDGE_PLUGIN = """
import debate

class Fixed(debate.Judge):
    async def decide(self, case, transcript):
        return debate.Verdict(label="LABEL")

@debate.hookimpl
def debate_judges():
    return {"fixed": Fixed}
"""
BACKEND_PLUGIN = """
import debate

class Fixed(debate.Backend):
    async def start(self):
        return debate.Capabilities(revision="1")

    async def complete(self, request):
        return debate.Reply(text="LABEL")

@debate.hookimpl
def debate_backends():
    return {"fixed": Fixed}
"""


def test_added_rows_run_and_the_export_follows_the_input_order():
    model = Model()
    run(rows(2), model)
    source = rows(4)[::-1]
    assert [row["id"] for row in run(source, model)] == [row["id"] for row in source]
    assert len(model.requests) == 12


def test_an_edited_row_is_redone():
    run(rows(3), Model())
    source = rows(3)
    source[1]["text"] = "edited"
    run(source, model := Model())
    assert ["edited" in prompt(request) for request in model.requests] == [True] * 3
    assert exported("run") == exported(run(source, Model(), "fresh"))


def test_an_edited_image_is_redone_and_a_lost_one_keeps_its_verdict():
    source = [{"id": name, "image": f"{name}.png", "text": name} for name in "ab"]
    for row in source:
        PIL.Image.new("RGB", (8, 8), "red").save(row["image"])
    run(source, Model())
    PIL.Image.new("RGB", (8, 8), "blue").save("a.png")
    Path("b.png").unlink()
    edited, lost = run(source, model := Model())
    assert len(model.requests) == 3
    assert (edited["status"], lost["status"]) == ("decided", "decided")


def test_operational_options_may_change(server):
    run(rows(2), hosted(server))
    free = {"concurrency": 2, "timeout": 9, "retries": 1, "api_key": "another-key"}
    free |= {"requests_per_minute": 9000, "price": {"input": 1, "output": 1}}
    again = run(rows(2), hosted(server, **free), sections={"budget": {"calls": 99}}, limit=1)
    assert again.summary.complete
    assert server.count == 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("protocol.rounds=2", "protocol.rounds was 1 and is now 2"),
        ("protocol=direct", 'protocol.name was "dialectic" and is now "direct"'),
        ("backends.m.model=other", "backends.m.model"),
        ("debaters.max_tokens=9", "debaters.0.max_tokens"),
        ("task.policy=Be kind.", "task.policy"),
        ("task.templates.argue=Go.", "task.templates.argue"),
        ("seed=1", "seed was 0"),
    ],
)
def test_any_other_change_exits_2_with_its_cause(server, change, cause):
    write_project(rows(1), hosted(server))
    assert cli("run", "in.jsonl").exit_code == 0
    before = exported("runs/in")
    outcome = cli("run", "in.jsonl", "--set", change)
    assert outcome.exit_code == 2
    assert cause in outcome.stderr
    assert "-o NEW_RUN --cache runs/in" in outcome.stderr
    assert (exported("runs/in"), server.count) == (before, 3)


@pytest.mark.parametrize(
    ("source", "sections"),
    [(JUDGE_PLUGIN, {"judge": "fixed"}), (BACKEND_PLUGIN, {"backends": {"m": "fixed"}})],
    ids=["judge", "backend"],
)
def test_an_edited_plugin_file_gets_no_stale_result(plugin_file, source, sections):
    sections = sections | {"plugins": plugin_file(source.replace("LABEL", "harmful"))}
    run(rows(1), Model(), sections=sections)
    plugin_file(source.replace("LABEL", "harmless"))
    with pytest.raises(debate.UsageError, match=r"the source of \S*mine:Fixed has changed"):
        run(rows(1), Model(), sections=sections)
    [row] = run(rows(1), Model(), "new", sections=sections, cache="run")
    assert row["label"] == "harmless"


@pytest.mark.parametrize(
    ("source", "sections"),
    [(JUDGE_PLUGIN, {"judge": "fixed"}), (BACKEND_PLUGIN, {"backends": {"m": "fixed"}})],
    ids=["judge", "backend"],
)
def test_a_comment_in_a_plugin_file_changes_nothing(plugin_file, source, sections):
    sections = sections | {"plugins": plugin_file(source := source.replace("LABEL", "harmful"))}
    run(rows(1), Model(), sections=sections, cache="cache.sqlite")
    plugin_file(f"# A note.\n\n{source.replace('import debate', 'import debate  # Why.')}")
    for out, cache in [("run", None), ("second", "run"), ("third", "cache.sqlite")]:
        assert run(rows(1), Model(), out, sections=sections, cache=cache).summary.spent.calls == 0


def test_removed_rows_are_refused():
    run(rows(3), Model())
    with pytest.raises(debate.UsageError, match="lacks 1 of its rows, such as 'r2'"):
        run(rows(2), Model())
    assert len(debate.Run("run")) == 3


def test_limit_may_grow_and_shrink():
    model = Model()
    assert len(run(rows(5), model, limit=2)) == 2
    assert len(run(rows(5), model, limit=4)) == 4
    source = rows(5)
    source[3]["text"] = "edited"
    assert run(source, model, limit=1).summary.complete
    assert statuses("run") == ["decided"] * 3 + ["pending"]
    assert len(model.requests) == 12


@pytest.mark.parametrize("source", [[], rows(1) * 2, "missing.jsonl"])
def test_a_refused_input_leaves_no_folder(source):
    with pytest.raises(debate.UsageError):
        run(source, Model(), "runs/deep/run")
    assert not list(Path().iterdir())


def test_a_refused_input_harms_no_run():
    before = exported(run(rows(2), Model()))
    with pytest.raises(debate.UsageError, match="'r0' is on several rows"):
        run(rows(2) * 2, Model())
    assert exported("run") == before


def test_a_mistake_in_the_judge_can_be_corrected_in_place_and_keeps_the_debates():
    def unknown_model(request):
        raise debate.ServiceError("No such model.")

    def sections(judge):
        return {"backends": {"m": model, "j": judge}, "judge": {"backend": "j"}}

    model = Model()
    with pytest.raises(debate.ServiceError):
        run(rows(2), None, sections=sections(unknown_model))
    assert run(rows(2), None, sections=sections(lambda request: "harmful")).summary.complete
    assert len(model.requests) == 4


def test_a_newer_format_is_refused():
    run(rows(1), Model())
    with closing(sqlite3.connect("run/run.sqlite")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        connection.execute("PRAGMA user_version = 99")
    for use in (lambda: run(rows(1), Model()), lambda: exported("run")):
        with pytest.raises(debate.StorageError, match=r"format 99.*Upgrade"):
            use()
    assert Path("run/run.sqlite").exists()


def test_another_programs_database_is_refused_and_kept():
    Path("run").mkdir()
    with closing(sqlite3.connect("run/run.sqlite")) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    with pytest.raises(debate.StorageError, match="not a run"):
        run(rows(1), Model())
    assert Path("run/run.sqlite").exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="Root may write anywhere.")
def test_a_read_only_run_can_be_exported():
    run(rows(1), Model())
    Path("run").chmod(0o555)
    try:
        assert statuses("run") == ["decided"]
    finally:
        Path("run").chmod(0o755)


WORDS = st.text(st.characters(exclude_categories=["Cs"]), max_size=6)
STEP = st.tuples(
    st.dictionaries(st.sampled_from(["007", "7", "NA", "é", "a'b"]), WORDS, min_size=1),
    st.none() | st.integers(1, 4),
    st.booleans(),
)


@given(st.lists(STEP, min_size=1, max_size=4))
@settings(derandomize=True, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck))
def test_any_history_of_edits_limits_and_faults_ends_like_a_fresh_run(steps):
    def judge_is_down(request):
        if request.choices:
            raise debate.ItemError("Down.")

    texts = {}
    with tempfile.TemporaryDirectory() as folder:
        for edits, limit, faulty in steps:
            # More changes at once would be another batch.
            texts = edits | texts | dict(list(edits.items())[:1])
            source = [{"id": id, "text": f"say {text}"} for id, text in texts.items()]
            model = Model(judge_is_down if faulty else None)
            for row in run(source, model, f"{folder}/run", limit=limit):
                assert row["text"].strip() == f"say {texts[row['id']]}".strip()
        resumed = run(source, Model(), f"{folder}/run")
        assert exported(resumed) == exported(run(source, Model(), f"{folder}/fresh"))
