"""What the page about triage says."""

from debate.config.triage import cut_off, labels_needed
from tests.examples.pages import ROOT


def test_the_table_of_labels_is_what_the_code_does():
    page = (ROOT / "docs" / "triage.md").read_text("utf-8")
    for limit in (0.1, 0.05, 0.01):
        allowed = [cut_off(range(count), limit) for count in (100, 1000)]
        cells = [limit, labels_needed(limit), *("Too few" if n is None else n for n in allowed)]
        assert f"| {' | '.join(map(str, cells))} |" in page
