"""The examples in the core's docstrings, which the API reference shows."""

import doctest
import importlib
from pathlib import Path

import pytest

import debate

CORE = Path(debate.__file__).parent
MODULES = [
    ".".join(file.relative_to(CORE.parent).with_suffix("").parts)
    for file in sorted(CORE.rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_each_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize(
    "entry",
    [debate.run, debate.Debate.say, debate.Case.ask, debate.Backend.complete, debate.Judge.decide],
)
def test_the_main_entry_points_have_their_parameters_and_an_example(entry):
    assert "Args:" in entry.__doc__
    assert ">>> " in entry.__doc__
