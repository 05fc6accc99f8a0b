"""Runs of every kind from 0.1.0: function and hosted backends, explain, judge, serve, a sweep."""

import shutil
import sys
from pathlib import Path

import pytest

import debate
from tests.debate.harness import loopback_server as loopback_server
from tests.formats.every_kind import RUNS, TASK, make
from tests.formats.stored import HERE, HOME, contents, part_of, read_json, rehome

EXPECTED = read_json(HERE / "kinds-1/expected.json")


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "kinds-1", tmp_path / "project"))
    yield
    if plugin := sys.modules.pop("debate_plugin_file_kinds", None):
        debate.unregister(plugin)


def assert_whole():
    for name, expected in EXPECTED["runs"].items():
        assert expected["export"]
        assert part_of(expected, contents(name)) == expected, name


def test_each_opens_whole():
    assert_whole()
    assert debate.evaluate("function").accuracy == 1


def test_each_resumes_with_no_call(server):
    for name in RUNS:
        rehome(Path(name), HOME, Path.cwd())
    rehome(Path("hosted"), EXPECTED["server"].removesuffix("/v1"), server.url.removesuffix("/v1"))
    make(server.url)
    assert (server.count, Path("calls.log").exists()) == (0, False)
    assert_whole()


def test_a_functions_calls_serve_a_new_run():
    debate.load_plugin_file(Path("kinds.py"))
    config = {"task": TASK, "backends": {"m": sys.modules["debate_plugin_file_kinds"].model}}
    again = debate.run("posts.csv", config, out="again", cache="function", progress=False)
    assert (again.summary.spent.calls, again.summary.cached_calls) == (0, 8)
