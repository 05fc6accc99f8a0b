"""The examples on the pages about categories, explaining and triage."""

import re

import pytest
import yaml

import debate
from debate.triage import cut_off, labels_needed
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.examples.pages import ROOT, blocks

PAGES = ("categories", "explaining", "triage")


@pytest.mark.parametrize("code", [code for page in PAGES for code in blocks(page, "python")])
def test_python(code):
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "yaml")])
def test_yaml(text):
    # There is no checkpoint here to load.
    data = yaml.safe_load(re.sub(r"\{name: probe.*\}", "llm", text))
    described = debate.load_config(data).describe()
    assert all(described[key] for key in data)


def test_the_table_of_labels_is_what_the_code_does():
    page = (ROOT / "docs" / "triage.md").read_text("utf-8")
    for limit in (0.1, 0.05, 0.01):
        allowed = [cut_off(range(count), limit) for count in (100, 1000)]
        cells = [limit, labels_needed(limit), *("Too few" if n is None else n for n in allowed)]
        assert f"| {' | '.join(map(str, cells))} |" in page
