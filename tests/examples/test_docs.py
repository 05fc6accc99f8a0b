"""Runs the examples in the docs. test_installed.py runs the tutorial's shell commands."""

import os
import shutil

import pytest
import yaml

import debate
from debate_memes import debate_examples, lettering
from tests.examples.pages import EXAMPLES, blocks

PAGES = ["captions", "plugins", "protocols", "tasks"]
TUTORIAL = EXAMPLES / "protocol" / "debate_second_thoughts.py"


def examples(language):
    found = [(page, block) for page in PAGES for block in blocks(page, language)]
    return [pytest.param(block, id=f"{page}-{n}") for n, (page, block) in enumerate(found)]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copy(TUTORIAL, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _keyboard(tmp_path):
    (tmp_path / "typed").write_text("I say so.\n" * 9)
    original = os.dup(0)
    with (tmp_path / "typed").open() as typed:
        os.dup2(typed.fileno(), 0)
    yield
    os.dup2(original, 0)
    os.close(original)


def test_the_tutorial_shows_the_real_files_and_its_protocol_fits_20_lines():
    assert len(TUTORIAL.read_text().splitlines()) <= 20
    assert TUTORIAL.read_text() in blocks("plugins", "python")
    assert (EXAMPLES / "judge/debate_best_quoted.py").read_text() in blocks("plugins", "python")
    assert blocks("plugins", "toml") == [TUTORIAL.with_name("pyproject.toml").read_text()]


@pytest.mark.parametrize("code", examples("python"))
def test_python(code):
    exec(code, {"__name__": "__main__"})


def model(request):
    return min(request.choices) if request.choices else "Answer: 7"


@pytest.mark.usefixtures("_keyboard")
@pytest.mark.parametrize("text", examples("yaml"))
def test_yaml(text, tmp_path, monkeypatch):
    config = yaml.safe_load(text)
    if "question" in config:
        (tmp_path / "task.yaml").write_text(text)
        config = {"task": "task.yaml"}
    # The config is checked as written. Then a function stands in for each real model.
    backends = debate.load_config(config).backends
    ours = {name: type(backend).__name__ != "Program" for name, backend in backends.items()}
    config["backends"] = config.get("backends", {}) | {
        name: debate.FunctionBackend(function=model, images=backends[name].images)
        for name in backends
        if ours[name]
    }
    monkeypatch.setattr(lettering, "_find", lambda image: lettering.Lettering(lines=[]))
    row = {"text": "Hm", "reports": "Two", "product": "Kettle"}
    if all(ours.values()):
        row["image"] = str(debate_examples()["demo"].with_name("coffee.png"))
    [result] = debate.run([row], config, out="run", progress=False)
    assert result["status"] == "decided", result["reason"]
