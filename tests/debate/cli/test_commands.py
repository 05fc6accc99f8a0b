import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.debate.harness import Model, cli, hosted, rows, run, spawn, write_project
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.debate.harness import plugin_file_writer as plugin_file_writer
from tests.loopback import Say, Status


@pytest.mark.parametrize(
    ("fault", "status", "said"),
    [
        (None, 0, "2 decided"),
        (Say("It could be either."), 0, "1 undecided"),
        (Status(400, "No", "content_filter"), 1, "1 refused"),
        (Status(500), 1, "1 failed"),
    ],
)
def test_exit_status(server, fault, status, said):
    server.fault = lambda call: fault if "<1>" in call.prompt else None
    write_project(rows(2), hosted(server))
    outcome = cli("run", "in.jsonl", "--no-progress")
    assert outcome.exit_code == status
    assert said in outcome.stderr
    assert cli("run", "in.jsonl", "--limit", "1").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("rnu", "Did you mean 'run'?"),
        ("run in.jsonl -c lost.yaml", "lost.yaml"),
        ("export lost", "no run at lost"),
        ("judge lost -o new", "no run at lost"),
        ("init loca", "Did you mean 'local'?"),
    ],
)
def test_a_mistake_exits_2_and_leaves_nothing(arguments, said):
    outcome = cli(*arguments.split())
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert said in outcome.stderr
    assert not list(Path().iterdir())


def test_a_short_run_is_printed_with_its_text_as_text(server):
    write_project([{"id": "[/b]", "text": "[/s] [red]x \x1b[2J {{ 7*7 }}"}], hosted(server))
    for shown in (cli("run", "in.jsonl", "--dry-run").stdout, cli("run", "in.jsonl").stdout):
        assert "[/s] [red]x \ufffd[2J {{ 7*7 }}" in shown
    for heading in ("[/b]", "For harmless", "For harmful", "Verdict", "Explanation"):
        assert heading in shown


def test_judge_calls_only_the_judge(server):
    write_project(rows(2), hosted(server))
    cli("run", "in.jsonl")
    assert cli("judge", "runs/in", "--set", "backends.m.model=other", "-o", "new").exit_code == 0
    assert ["only one of" in call.prompt for call in server.calls[6:]] == [True, True]


def test_init_writes_a_commented_config_and_never_replaces_one():
    assert cli("init").exit_code == 0
    assert Path("debate.yaml").read_text().startswith("#")
    Path("debate.yaml").write_text("seed: 1")
    assert cli("init").exit_code == 2
    assert Path("debate.yaml").read_text() == "seed: 1"


def test_plugins_lists_built_ins_and_the_configs_own(plugin_file):
    plugin_file(
        "import debate\n"
        "async def quiet(debate, length: int = 3): 'Nobody speaks.'\n"
        "@debate.hookimpl\n"
        "def debate_protocols(): return {'quiet': quiet}\n"
    )
    Path("debate.yaml").write_text("plugins: mine.py")
    found = json.loads(cli("plugins", "--json").stdout)
    quiet = {"name": "quiet", "summary": "Nobody speaks.", "options": {"length": 3}}
    assert quiet in found["protocols"]
    for kind, name in {"protocols": "dialectic", "backends": "openai", "judges": "llm"}.items():
        assert name in [entry["name"] for entry in found[kind]]
    assert "Nobody speaks." in cli("plugins").stdout


def test_import_help_and_plugins_load_nothing_heavy():
    script = (
        "import sys, debate.cli\n"
        "for arguments in (['--help'], ['plugins']):\n"
        "    debate.cli.main(arguments, standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "export" in done.stdout) == (0, True), done.stderr
    heavy = "torch transformers openai ollama langchain_core numpy sklearn scipy cv2"
    assert not set(done.stderr.split()) & set(heavy.split())


def test_export_into_a_closed_pipe_is_quiet():
    run(rows(200), Model())
    with spawn("export", "run") as process:
        assert json.loads(process.stdout.readline())["id"] == "r0"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs /dev/full.")
def test_export_to_a_full_disk_says_so():
    run(rows(1), Model())
    with Path("/dev/full").open("w") as full, spawn("export", "run", stdout=full) as process:
        assert process.stderr.read().startswith("Error: The export can't be written")
    assert process.returncode == 2


def test_csv_on_a_terminal_has_no_control_characters():
    run([{"text": "a\x1b[2Jb"}], Model(lambda request: "harmful"))
    screen, terminal = pty.openpty()
    with spawn("export", "run", "--format", "csv", stdout=terminal) as process:
        assert process.wait() == 0
    os.close(terminal)
    shown = os.read(screen, 2**16).decode()
    os.close(screen)
    assert "a\ufffd[2Jb" in shown
