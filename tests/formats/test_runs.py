"""Runs that earlier releases wrote. If one fails here, users' runs will too: fix the code."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import debate
from debate.components.description import describe
from debate.components.registry import build
from debate.store import database
from tests.debate.harness import cli
from tests.formats.stored import HERE, HOME, contents, on_disk, part_of, read_json, rehome


@pytest.fixture(params=sorted(HERE.glob("run-*")), ids=lambda folder: folder.name)
def expected(request, tmp_path, monkeypatch):
    """Works in a copy of the stored project, and gives what was recorded of its run."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "project"))
    yield read_json(Path("expected.json"))
    if plugin := sys.modules.pop("debate_plugin_file_stored_model", None):
        debate.unregister(plugin)


def resume(out="run", **options):
    return debate.run("posts.jsonl", "debate.yaml", out=out, progress=False, **options)


def assert_unchanged(expected):
    """The run is in the working folder, and holds what was recorded."""
    assert part_of(expected, contents("run")) == expected


def test_the_current_format_has_a_stored_run():
    assert (HERE / f"run-{len(database.MIGRATIONS)}").is_dir()


def test_it_opens_whole(expected):
    assert all(expected.values())
    assert part_of(expected, contents("run")) == expected
    with debate.ReviewQueue("run") as queue:
        assert queue.page(debate.QueueFilter(review="yes"))[1] == 2
    study = debate.Study(debate.Run("run").only("insults"))
    assert (study.progress("finished").next, study.progress("halfway").done) == (None, 1)
    assert debate.evaluate(debate.Run("run").only("insults")).reviewed == 1


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "moved"])
def test_it_resumes_with_no_call_and_goes_on(expected, moved):
    if not moved:
        rehome(Path("run"), HOME, Path.cwd())
    resume(limit=8)
    assert not Path("calls.log").exists()
    assert_unchanged(expected)
    assert [row["status"] for row in resume() if row["id"] == "later"] == ["decided"] * 2
    assert all("past the limit" in line for line in Path("calls.log").read_text().splitlines())


def test_its_calls_serve_a_new_run(expected):
    again = resume("again", limit=8, cache="run")
    # Format 1 never asked the judge about an item whose debaters were refused.
    log = Path("calls.log").read_text() if Path("calls.log").exists() else ""
    assert all("It is filtered" in line for line in log.splitlines())
    assert [row["label"] for row in again] == [row["label"] for row in expected["export"]]


def test_a_later_migration_keeps_it_whole(expected, monkeypatch):
    later = ("ALTER TABLE spending ADD COLUMN note TEXT",)
    monkeypatch.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, later))
    assert part_of(expected, contents("run")) == expected
    resume(limit=8)
    assert_unchanged(expected)
    with database.reading(Path("run")) as migrated:
        assert migrated.value("PRAGMA user_version") == len(database.MIGRATIONS)
        assert migrated.value("SELECT count(*) FROM spending WHERE note IS NULL") == 1


@pytest.mark.parametrize("entry", read_json(HERE / "backends.json"), ids=lambda e: e["provider"])
def test_a_backends_part_of_a_calls_key_is_as_it_was(entry, monkeypatch):
    """A new option would void every stored call. Make it `Operational`, or leave it out here."""
    for name in ("OPENAI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)
    backend = build("backends", {"provider": entry["provider"], "model": entry["model"]})
    assert describe(backend, identity=True) == entry


@pytest.mark.usefixtures("expected")
@pytest.mark.parametrize(
    "command",
    [
        "run posts.jsonl -o run",
        "run posts.jsonl -o new --cache run",
        "judge run -o new",
        "explain run -o new",
        "export run -o rows.csv",
        "eval run",
        "compare run posts.jsonl",
        "audit run",
        "rate run",
        "train run --category spam",
        "reviews run",
        "view run --port 0",
        "serve -o run --port 0",
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(command):
    with closing(sqlite3.connect("run/run.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    before = on_disk()
    outcome = cli(*command.split())
    assert outcome.exit_code == 2
    assert "run.sqlite is from a newer release: it has format 99" in outcome.stderr
    assert "Upgrade debate-toolkit" in outcome.stderr
    assert on_disk() == before
