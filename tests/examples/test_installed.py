"""The example packages, installed beside the toolkit's base install in a clean environment."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples.pages import EXAMPLES, ROOT, blocks

CONFIG = "plugins: [batched_model.py]\nbackends: {local: {provider: batched}}\n"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    venv, uv = tmp_path_factory.mktemp("clean") / "venv", [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    packages = [ROOT, *(file.parent for file in EXAMPLES.glob("*/pyproject.toml"))]
    install = ["pip", "install", "--python", venv, "-c", ROOT / "requirements-dev.txt"]
    subprocess.run([*uv, *install, *packages], check=True)
    return venv / "bin"


def test_the_tutorials_protocol_gets_everything_as_an_installed_package(programs, tmp_path):
    def debate(command):
        """Its output, and the size of each batch that the model ran."""
        log = tmp_path / "batches.log"
        log.write_text("")
        words = [programs / "debate", *shlex.split(command)[1:]]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, [int(size) for size in log.read_text().split()]

    assert not list(programs.parent.glob("lib/*/site-packages/torch"))
    listed = json.loads(debate("debate plugins --json")[0])
    names = {entry["name"] for entries in listed.values() for entry in entries}
    assert {"second-thoughts", "best-quoted", "program", "days-between", "person"} <= names

    shutil.copy(Path(__file__).with_name("batched_model.py"), tmp_path)
    (tmp_path / "debate.yaml").write_text(CONFIG)
    rows = [{"text": f"{'RUDE' if n % 2 else 'Kind'} {n}", "label": n % 2} for n in range(16)]
    (tmp_path / "memes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    [commands] = blocks("plugins", "sh")
    direct, mine, compare = commands.splitlines()

    # Batching, then resuming: the second half costs what the first did, and no more.
    _, first_half = debate(f"{mine} --limit 8")
    _, second_half = debate(mine)
    assert max(first_half) == 8
    assert sum(second_half) == sum(first_half)

    # Caching: another run makes no call.
    assert debate(f"{mine}-again --cache runs/mine")[1] == []

    # The option: with its default of 3 rounds, an agent that changed its mind would speak again.
    exported = map(json.loads, debate("debate export runs/mine-again")[0].splitlines())
    assert [len(row["turns"]) for row in exported] == [3] * 16

    debate(direct)
    comparison = json.loads(debate(f"{compare} --json")[0])
    assert [run["scores"]["accuracy"] for run in comparison["runs"]] == [0.5, 1]
    assert [(each["wins"], each["losses"]) for each in comparison["differences"]] == [(8, 0)]
