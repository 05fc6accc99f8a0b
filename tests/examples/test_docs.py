"""Follows each page of the manual from top to bottom, as a reader would, in an empty folder."""

import os
import re
import secrets
import subprocess
import sys
import tomllib
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import click
import pytest
import yaml

import debate
from debate.cli import main
from tests.examples import project, shell, stand_ins
from tests.examples.pages import EXAMPLES, FENCE, PAGES, ROOT, all_blocks, blocks

TUTORIAL = EXAMPLES / "protocol" / "debate_second_thoughts.py"
EXAMPLE_FILES = {file.read_text("utf-8") for file in EXAMPLES.glob("*/*.py")}

# Commands that are only parsed, each with the reason.
NOT_RUN = {
    r"pip install ": "It would change this environment. tests/test_package.py installs.",
    r"source ": "It changes only the reader's shell.",
    r"make (?!demo)": "It runs this very suite, or other long jobs.",
    r"python scripts/check_package.py": "It takes minutes, in environments of its own.",
    r"python -m benchmarks\.": "It needs a public data set or an idle machine, and up to hours.",
    r"debate sweep examples/explainhm/": "It needs Harm-C and a GPU. See test_recipes.py.",
}
# Blocks whose commands are only parsed, by how they start.
BLOCKS_NOT_RUN = {
    "debate/": "It is a diagram.",
    "server {": "It is nginx's. tests/plugins/web/browser runs a real nginx with it.",
    "head: ": "It needs several machines. tests/plugins/ray has a cluster on one.",
}
# Files that are no config, by how they start, each with a command that reads it.
READ_BY = {
    "religion:": "debate audit runs/test --check group --groups {}",
    "older people:": "debate eval runs/test --targets {}",
    "id,source,rater,": "debate rate --ratings {}",
    "id,text,spam,": "debate run {} -c example.yaml",
}
# The tutorial's own plugins are files under examples/, which test_plugins.py runs.
PLUGIN_USED_BY = {
    "backends": "debate run memes.jsonl --set backends.mine.provider={}",
    "metrics": "debate eval runs/test",
    "readers": "debate run verses.poem",
}


@pytest.fixture
def _reader(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # An example's own tests must stay in this process, where its classes are.
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    stand_ins.replace_models(monkeypatch, tmp_path_factory.getbasetemp() / "tiny-models")
    with patch.dict(os.environ), stand_ins.typing(tmp_path / "typed"):
        yield


@pytest.mark.usefixtures("_reader")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if all_blocks(page)], ids=lambda p: str(p.relative_to(ROOT))
)
def test_every_example_runs(page, monkeypatch):
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", script)
    script.__name__ = "__main__"
    for number, (language, text) in enumerate(all_blocks(page)):
        # A failure shows this, as the captured output's last lines.
        print(text)
        if text.startswith(tuple(BLOCKS_NOT_RUN)):
            for command in re.findall(r"\b(?:ray|debate) [a-z].*", text):
                shell.parse(command)
        elif named := re.match(r"# (\w+\.py)\n", text):
            assert any(named[1] in block for kind, block in all_blocks(page) if kind == "sh")
            Path(named[1]).write_text(text, "utf-8")
        elif language == "python" and "replicas=" in text:
            run_on_ray(text)
        elif language == "python":
            run_python(text, script)
        elif language == "sh" or text.startswith("debate "):
            run_shell(text)
        else:
            use_file(text, language, number)


def run_on_ray(code):
    """In a process of its own, since Ray reads its token once. It stays out of the home folder."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    env["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    Path("example.py").write_text(code, "utf-8")
    subprocess.run([sys.executable, "example.py"], env=env, check=True)


def run_python(code, script):
    """Later blocks see what earlier ones defined. Hooks are registered, and test classes run."""
    project.provide(code)
    earlier = set(vars(script))
    exec(code, vars(script))
    defined = {name: value for name, value in vars(script).items() if name not in earlier}
    for name, value in defined.items():
        if hasattr(value, "debate_impl") and code not in EXAMPLE_FILES:
            use_plugin(name.removeprefix("debate_"), value)
        if name.startswith("Test"):
            Path("test_example.py").write_text(f"from example import {name}")
            assert pytest.main(["-q", "-p", "no:cacheprovider", "-p", "no:timeout"]) == 0


def use_plugin(kind, hook):
    plugin = ModuleType("example_plugin")
    setattr(plugin, hook.__name__, hook)
    debate.register(plugin)
    try:
        run_shell(PLUGIN_USED_BY[kind].format(*hook()))
    finally:
        debate.unregister(plugin)


def run_shell(block):
    commands = shell.commands(block)
    requests = [command for command in commands if command.startswith("curl ")]
    assert not requests or any(command.startswith("debate serve") for command in commands)
    for command in commands:
        print("$", command)
        if any(re.match(pattern, command) for pattern in NOT_RUN):
            shell.parse(command)
        elif command not in requests:
            project.provide(" ".join([command, *requests]))
            shell.run(command, requests)


def use_file(text, language, number):
    """A block that starts with a comment such as `# debate.yaml` is saved under that name."""
    named = re.match(r"# (\S+\.\w+)\n", text)
    file = Path(named[1] if named else f"example.{'jsonl' if language == 'json' else language}")
    file.write_text(text, "utf-8")
    project.provide(text)
    if command := next((c for start, c in READ_BY.items() if text.startswith(start)), None):
        run_shell(command.format(file))
    elif language == "yaml":
        use_yaml(file, f"runs/example-{number}")
    elif language == "toml":
        assert tomllib.loads(text)
    else:
        assert language in ("json", "csv"), f"No test uses a block of '{language}'."
        assert list(debate.read_rows(file))


def use_yaml(file, out):
    data = yaml.safe_load(file.read_text("utf-8"))
    if data.keys() & {"variants", "cross_play"}:
        assert debate.sweep(file, limit=1, out=out, progress=False).runs
        return
    config = {"task": file} if "question" in data else file
    loaded = debate.load_config(config)
    row = project.memes("example")[1] | {"product": "Kettle"}
    row |= {header: row[field] for field, header in loaded.input.columns.items()}
    if any(type(backend).__name__ == "Program" for backend in loaded.backends.values()):
        del row["image"]
    run = debate.run([row], config, out=out, progress=False)
    assert run.summary.complete, [row["reason"] for row in run]


def test_whatever_is_excused_from_running_is_in_the_manual():
    text = "\n".join(text for page in PAGES for _, text in all_blocks(page))
    for pattern in [*NOT_RUN, *BLOCKS_NOT_RUN, *READ_BY]:
        assert re.search(f"^{pattern}", text, re.MULTILINE), pattern


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_commands_and_names_in_the_text_exist(page):
    prose, top = FENCE.sub("", page.read_text("utf-8")), click.Context(main)
    for name, rest in re.findall(r"`debate ([a-z]+)([^`]*)`", prose):
        known = {flag for each in main.get_command(top, name).params for flag in each.opts}
        assert set(re.findall(r"(?<= )--?[a-z][\w-]*", rest)) <= known, f"debate {name}{rest}"
    names = set(re.findall(r"`debate\.(\w+)", prose)) - {"yaml", "testing", "tracebacks"}
    # In a protocol, `debate` is the argument.
    assert not names - {*debate.__all__, *dir(debate.Debate), "case", "transcript"}


def test_the_tutorial_shows_the_real_files_and_its_protocol_fits_20_lines():
    assert len(TUTORIAL.read_text().splitlines()) <= 20
    assert TUTORIAL.read_text() in blocks("plugins", "python")
    assert (EXAMPLES / "judge/debate_best_quoted.py").read_text() in blocks("plugins", "python")
    assert blocks("plugins", "toml") == [TUTORIAL.with_name("pyproject.toml").read_text()]


def test_the_architecture_page_names_real_files():
    [tree] = blocks("architecture", "text")
    for folder, modules in re.findall(r"^(\S+/) .*\n((?:    .*\n)+)", tree, re.MULTILINE):
        assert {*modules.split(), "__init__"} == {f.stem for f in (ROOT / folder).glob("*.py")}
    page = FENCE.sub("", (ROOT / "docs/architecture.md").read_text("utf-8"))
    files = [
        str(f) for top in ("debate", "judges", "plugins", "tests") for f in (ROOT / top).rglob("*")
    ]
    files.append("/tests")
    for name in re.findall(r"`([\w/]+(?:\.pyi?|/))`", page):
        assert any(file.endswith(f"/{name.rstrip('/')}") for file in files), name
