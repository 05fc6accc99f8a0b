"""The wheel and the source archive, and installing the toolkit as a stranger would."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.debate.harness import loopback_server as loopback_server

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PACKAGES = [ROOT / "debate", *ROOT.glob("judges/debate_*"), *ROOT.glob("plugins/debate_*")]
UV = [sys.executable, "-m", "uv", "--quiet"]
PINS = ["-c", ROOT / "requirements-dev.txt"]
# What people leave in a clone.
STRAYS = [
    ".env",
    "debate.yaml",
    "labelled.jsonl",
    "runs/demo/run.sqlite",
    "checkpoints/probe/checkpoint.json",
    "site/index.html",
    "benchmarks/results/scores.jsonl",
    "examples/explainhm/data/harm-c/annotations/test.jsonl",
    "debate/.DS_Store",
    "debate/__pycache__/api.cpython-311.pyc",
    "plugins/debate_memes/examples/runs/memes/run.sqlite",
]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A git repository of the project as it stands, with strays in its working tree."""
    folder = tmp_path_factory.mktemp("package") / "clone"
    skipped = shutil.ignore_patterns(".*", "__pycache__", "dist", "runs", "checkpoints", "results")
    shutil.copytree(ROOT, folder, ignore=skipped)
    shutil.copy(ROOT / ".gitignore", folder)
    committer = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*committer, "commit", "-m", "Start"]):
        run("git", *command, cwd=folder)
    for stray in STRAYS:
        (folder / stray).parent.mkdir(parents=True, exist_ok=True)
        (folder / stray).write_text("private")
    return folder


@pytest.fixture(scope="module")
def built(clone):
    """The source archive, and the wheel that is built from it."""
    run(*UV, "build", "--sdist", cwd=clone)
    [archive] = clone.glob("dist/*.tar.gz")
    run(*UV, "build", "--wheel", archive, "-o", "dist", cwd=clone)
    [wheel] = clone.glob("dist/*.whl")
    return archive, wheel


def test_the_wheel_holds_the_packages_whole_and_nothing_else(clone, built):
    with zipfile.ZipFile(built[1]) as wheel:
        names = set(wheel.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert any(name.endswith("/LICENSE") for name in metadata)
    assert names - metadata == {
        f"{package.name}/{file}"
        for package in PACKAGES
        for file in files_in(clone / package.relative_to(ROOT))
        if f"{package.relative_to(ROOT)}/{file}" not in STRAYS
    }
    assert names >= {f"{package.name}/py.typed" for package in PACKAGES} | {
        "debate/__init__.pyi",
        "debate/tasks/prompts/speakers.yaml",
        "debate_memes/examples/coffee.png",
        "debate_web/static/base.css",
        "debate_web/templates/base.html",
    }


def test_the_checkout_gives_the_same_wheel_as_the_archive(clone, built, tmp_path):
    run(*UV, "build", "--wheel", "-o", tmp_path, cwd=clone)
    assert (tmp_path / built[1].name).read_bytes() == built[1].read_bytes()


def test_the_archive_holds_the_manual_and_examples_and_no_data(clone, built):
    with tarfile.open(built[0]) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert not names & set(STRAYS)
    assert names >= {"README.md", "LICENSE", "CHANGELOG.md", "Makefile", "requirements-dev.txt"}
    for folder in ("docs", "examples", "tests"):
        assert names >= {f"{folder}/{file}" for file in files_in(clone / folder)} - set(STRAYS)


def test_every_extra_that_an_error_or_a_page_names_exists():
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    files += [
        f for package in PACKAGES for end in ("py", "yaml") for f in package.rglob(f"*.{end}")
    ]
    text = "\n".join(file.read_text("utf-8") for file in files)
    found = re.findall(r'(?:needs_extra\("|debate-toolkit\[|install "\.\[)([a-z,-]+)', text)
    named = {extra for extras in found for extra in extras.split(",")}
    assert {"local", "web"} <= named <= PROJECT["project"]["optional-dependencies"].keys()


@pytest.mark.parametrize(("source", "installer"), [("wheel", "pip"), ("git", "uv")])
def test_the_openai_extra_debates_without_torch(clone, built, server, tmp_path, source, installer):
    url = built[1].as_uri() if source == "wheel" else f"git+{clone.as_uri()}"
    wanted = [f"debate-toolkit[openai] @ {url}", *["pip"] * (installer == "pip")]
    run(*UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(*UV, "pip", "install", "--python", "venv", *PINS, *wanted, cwd=tmp_path)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch*"))

    debate, backend = tmp_path / "venv/bin/debate", {"provider": "openai", "model": "m"}
    config = {"backends": {"hosted": backend | {"base_url": server.url}}}
    (tmp_path / "debate.yaml").write_text(yaml.safe_dump(config))
    run(debate, "demo", "-c", "debate.yaml", cwd=tmp_path)
    rows = map(json.loads, run(debate, "export", "runs/demo", cwd=tmp_path).splitlines())
    assert [len(row["turns"]) for row in rows] == [2] * 8
    assert (server.count, server.images) == (32, 32)

    # The toolkit is on no index, so the command that an error gives must build on this install.
    plot = [debate, "compare", "runs/demo", "runs/demo", "--plot", "quality.png"]
    said = subprocess.run(plot, cwd=tmp_path, capture_output=True, text=True).stderr
    command = shlex.split(said.partition("Install it with: ")[2])
    assert "debate-toolkit[plot]" in command, said
    assert (command[0] == "uv") == (installer == "uv")
    runner = [sys.executable, "-m"] * (installer == "uv")
    done = subprocess.run([*runner, *command, "--dry-run"], capture_output=True, text=True)
    planned = (done.stdout + done.stderr).partition("Would install")[2]
    assert "matplotlib" in planned, done.stderr
    assert "toolkit" not in planned
