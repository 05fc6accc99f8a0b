import sys

import pytest

import debate
from debate import UsageError
from tests.debate.harness import cli, hosted, rows, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.harness import plugin_file_writer as plugin_file_writer
from tests.debate.scripted import Script

PLUGIN = """from debate import hookimpl

async def solo(debate, times: int = 1):
    for _ in range(times):
        await debate.say(debate.advocates()[0], "Speak.")

@hookimpl
def debate_protocols():
    return {"solo": solo}
"""


@pytest.fixture
def file(tmp_path):
    yield tmp_path / "mine.py"
    if module := sys.modules.pop("debate_plugin_file_mine", None):
        debate.unregister(module)


def test_an_edited_file_gets_no_stale_results(tmp_path, file):
    config = {"plugins": [file], "protocol": {"name": "solo", "times": 2}}
    file.write_text(PLUGIN)
    [row] = Script().run(tmp_path / "run", **config)
    assert len(row["turns"]) == 2
    resumed = Script()
    assert (resumed.run(tmp_path / "run", **config), resumed.speeches) == ([row], {})
    file.write_text(PLUGIN.replace("range(times)", "range(times + 1)"))
    with pytest.raises(UsageError, match="plugin"):
        Script().run(tmp_path / "run", **config)
    assert len(Script().run(tmp_path / "new", **config)[0]["turns"]) == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0\n", "at line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        (PLUGIN.replace("@hookimpl\n", ""), "It has no hook"),
        (PLUGIN.replace("debate_protocols", "debate_protocol"), "Did you mean 'debate_protocols'"),
        (PLUGIN.replace("debate_protocols()", "debate_protocols(x)"), "failed to load"),
    ],
)
def test_a_broken_file_is_explained_and_loads_once_fixed(file, source, message):
    config = {"plugins": [file], "protocol": "solo", "backends": {"f": lambda request: "Hm"}}
    file.write_text(source)
    with pytest.raises(UsageError, match=message):
        debate.load_config(config)
    file.write_text(PLUGIN)
    assert debate.load_config(config).protocol.times == 1


def test_a_missing_file_is_named(file):
    with pytest.raises(debate.DebateError, match=r"mine\.py"):
        debate.load_config({"plugins": [file]})


@pytest.mark.parametrize("when", ["", "deeper(3)"], ids=["judging", "loading"])
def test_a_plugins_whole_traceback_can_be_shown(plugin_file, server, when):
    source = f"""
import debate

def deeper(depth):
    return deeper(depth - 1) if depth else {{}}["key"]

class Buggy(debate.Judge):
    async def decide(self, case, transcript):
        deeper(3)

@debate.hookimpl
def debate_judges():
    return {{"buggy": Buggy}}
{when}
"""
    write_project(rows(1), hosted(server), plugins=plugin_file(source), judge="buggy")
    assert cli("--traceback", "run", "in.jsonl").stderr.count("Traceback (most recent") == 1
    assert "Traceback" not in cli("run", "in.jsonl").stderr
