from html.parser import HTMLParser

import pytest

import debate
from tests.debate.evaluation.helpers import TASK, scripted_run

HOSTILE = "<script>alert(1)</script> {{ 7*7 }} &amp;"


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rows = [{"id": f"i{n}", "text": HOSTILE, "label": "bad", "by": HOSTILE} for n in range(12)]
    chances = [0.9] * 9 + [0.2, 0.5, None]
    task = TASK | {"name": HOSTILE}
    return scripted_run(tmp_path_factory.mktemp("run"), None, chances, rows=rows, task=task)


def test_a_run_shows_its_counts_and_first_rows(run):
    page = Page(run)
    for count in ("9 bad", "1 fine", "1 undecided", "1 failed", "The first 10 of 12 rows"):
        assert count in page.text
    assert page.tags.count("details") == 10


def test_a_large_run_reads_only_the_rows_that_it_shows(run, monkeypatch):
    monkeypatch.setattr("debate.store.run.MAX_TALLIED", 11)
    monkeypatch.delattr(debate.Run, "outcomes")
    assert "10 decided" in Page(run).text


def test_text_stays_text(run):
    rating = {"id": 1, "source": HOSTILE, "rater": "p", "criterion": "c", "score": 3}
    for shown in (
        run,
        debate.evaluate(run, by="by"),
        debate.compare({HOSTILE: run, "same": run.path}),
        debate.rate(ratings=[rating]),
    ):
        page = Page(shown)
        assert HOSTILE in page.text
        assert "table" in page.tags
        assert "script" not in page.tags
