"""What the tests of the run machinery share. With these configs, an item takes three calls."""

import io
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import debate
from debate.cli import main
from tests.loopback import Loopback, answer

TASK = {
    "name": "posts",
    "question": "Is this post harmless or harmful?",
    "labels": ["harmless", "harmful"],
    "flagged": "harmful",
}
COMMAND = [sys.executable, "-c", "from debate.cli import main; main()"]
FOR_HARMFUL = 'that the answer is "harmful"'


class Model:
    """A function backend that records its requests. `script` may return a reply, or raise."""

    def __init__(self, script=None):
        self.script = script
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        scripted = self.script(request) if self.script else None
        return answer(prompt(request)) if scripted is None else scripted


def prompt(request):
    return "\n".join(message.text for message in request.messages)


def rows(count):
    return [{"id": f"r{n}", "text": f"post <{n}>"} for n in range(count)]


def config(backend, **sections):
    judge = {"name": "llm", "order": "fixed"}
    return {"task": TASK, "backends": {"m": backend}, "judge": judge} | sections


def hosted(server, **options):
    return {"provider": "openai", "model": "m", "base_url": server.url, "backoff": 0.001} | options


def run(source, backend, out="run", *, sections=None, **options):
    return debate.run(source, config(backend, **sections or {}), out=out, progress=False, **options)


def statuses(finished):
    return [row["status"] for row in debate.Run(finished)]


def exported(finished, format="jsonl"):
    debate.export(finished, file := io.StringIO(), format)
    return file.getvalue()


def write_project(source, backend, **sections):
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in source))
    Path("debate.yaml").write_text(yaml.safe_dump(config(backend, **sections)))


def cli(*arguments):
    """The command in this process, which is quick."""
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def spawn(*arguments, **options):
    """The command in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *arguments], text=True, **pipes | options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(name="server")
def loopback_server():
    with Loopback() as server:
        yield server


@pytest.fixture(name="plugin_file")
def plugin_file_writer():
    """Writes mine.py, and unregisters it afterwards."""

    def write(source):
        Path("mine.py").write_text(source)
        return "mine.py"

    yield write
    if module := sys.modules.pop("debate_plugin_file_mine", None):
        debate.unregister(module)
