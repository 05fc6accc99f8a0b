"""Running the manual's shell examples. `debate` runs in this process, which is quick."""

import argparse
import asyncio
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import click
import httpx
import pytest

import debate
from debate.cli import main
from debate_web import hosting
from tests.debate.harness import cli
from tests.examples.pages import ROOT

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def commands(block):
    """Each command, less its comment."""
    lines = re.sub(r"\\\n\s*", "", block).splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s+)#.*", "", line))]


def run(command, requests=()):
    """`requests` are the block's `curl` commands, for a server that this command starts."""
    match shlex.split(command):
        case ["debate", "view" | "serve" as name, *words]:
            _serve([name, *words], requests)
        case ["debate", *words, ">", file]:
            Path(file).write_text(_debate(words), "utf-8")
        case ["debate", *words]:
            _debate(words)
        case ["make", "demo"]:
            parse(command)
            _debate(["demo"])
        case ["export", *_]:
            name = re.match(r"export (\w+)", command)[1]
            os.environ[name] = _bash(f'{command}; printf %s "${name}"')
        case _:
            pytest.fail("No test runs this. Teach shell.py to, or list it in NOT_RUN.")


def parse(command):
    """Check a command's name and options, without running it."""
    match shlex.split(command.partition(" > ")[0]):
        case ["debate", name, *words]:
            top = click.Context(main)
            main.get_command(top, name).make_context(name, words, top)
        case ["make", *words]:
            subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)
        case ["pip", "install", wanted]:
            assert set(re.search(r"\[(.+)\]", wanted)[1].split(",")) <= EXTRAS.keys()
        case ["python", "-m", module, *words]:
            _parse_script(lambda: runpy.run_module(module, run_name="__main__"), words)
        case ["python", file, *words]:
            _parse_script(lambda: runpy.run_path(str(ROOT / file), run_name="__main__"), words)
        case ["ray", *words]:
            from ray.scripts.scripts import cli as ray

            ray.commands[words[0]].make_context(words[0], words[1:])
        case ["source", ".venv/bin/activate"]:
            assert "-m venv .venv" in (ROOT / "Makefile").read_text()
        case _:
            pytest.fail("No test parses this. Teach shell.py to.")


def _debate(words):
    outcome = cli(*words)
    assert outcome.exit_code == 0, outcome.stderr
    return outcome.stdout


def _bash(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"env": os.environ | {"PATH": path}, "capture_output": True, "text": True}
    return subprocess.run(["bash", "-c", command], check=True, **settings).stdout


def _serve(words, requests):
    """Serve on a free port, for as long as one visit takes."""
    host_app, listen = hosting.host_app, hosting.listen

    def visit(port):
        headers = {"Authorization": f"Bearer {os.environ.get('DEBATE_TOKEN', 'none')}"}
        with httpx.Client(headers=headers, timeout=120, trust_env=False) as client:
            client.get(f"http://127.0.0.1:{port}/", follow_redirects=True).raise_for_status()
        for request in requests:
            request, found = re.subn(r"(?<=http://127.0.0.1:)\d+", str(port), request)
            assert found, "An example may only call the server that it starts."
            _bash(f"{request} --fail --noproxy '*'")

    async def host_briefly(app, listener, *messages):
        serving = asyncio.create_task(host_app(app, listener, *messages))
        try:
            await asyncio.to_thread(visit, listener.getsockname()[1])
        finally:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving

    with (
        patch.object(hosting, "host_app", host_briefly),
        patch.object(hosting, "listen", lambda host, port: listen("127.0.0.1", 0)),
    ):
        _debate(words)
    if words[0] == "view":
        _review(debate.Run(words[1]), blind="--blind" in words)


def _review(run, blind):
    """What a person would have done on the page."""
    if blind:
        (study := debate.Study(run)).join("someone")
        while (progress := study.progress("someone")).next:
            study.answer("someone", progress.done, dict.fromkeys(progress.next.criteria, 4) or "1")
    else:
        for each in (run.only(task.name) for task in run.tasks):
            for n, row in enumerate(list(each)):
                debate.add_review(each, row["id"], row["gold"] or str(n % 2))


class _Parsed(BaseException):
    """Stops a script once it has its arguments."""


def _parse_script(start, words):
    def and_stop(method):
        def parse_and_stop(parser):
            method(parser, words)
            raise _Parsed

        return parse_and_stop

    parser, names = argparse.ArgumentParser, ("parse_args", "parse_intermixed_args")
    stopping = {name: and_stop(getattr(parser, name)) for name in names}
    with patch.multiple(parser, **stopping), chdir(ROOT), pytest.raises(_Parsed):
        start()
