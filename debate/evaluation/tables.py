"""Results as tables and text, in which names and labels stay text, whatever the format."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import BaseModel
from tabulate import LATEX_ESCAPE_RULES, tabulate

from debate.util.notebook import as_output
from debate.util.text import printable

UNDEFINED = "-"
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "coverage": "Coverage",
    "accuracy_decided": "Accuracy when decided",
    "mae": "MAE",
    "spearman": "Spearman",
    "kappa": "Weighted kappa",
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "harmonic_mean": "Harmonic mean",
    "bertscore_precision": "BERTScore precision",
    "bertscore_recall": "BERTScore recall",
    "bertscore_f1": "BERTScore F1",
    "target_accuracy": "Target accuracy",
    "distinct": "Distinct",
    "explained": "Explained",
}
_STYLES = {"text": "simple", "markdown": "pipe", "latex": "latex_raw", "html": "html"}
# A row that starts with [ or * would be read as an argument of the line break before it.
_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"[": "{[}", "*": "{*}", "|": r"\textbar{}"})
# A bracket is a link only before another bracket, so intervals stay readable.
_MARKDOWN = re.compile(r"[\\`*_|<>&~$]|(?<=\])[(\[]")
_BARE_CELL = re.compile("<(t[dh])>")


class Table(NamedTuple):
    """The first column names the row, and the others hold numbers."""

    headers: Sequence[str]
    rows: Iterable[Sequence[object]]


class Heading(str):
    """The name of the blocks that follow it."""


Block = Table | Heading | str


class Shown(BaseModel):
    """A result that prints as text, and displays as tables in a notebook."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __str__(self) -> str:
        return render(self._blocks())

    def _repr_html_(self) -> str:
        return as_output(render(self._blocks(), "html"))


def title(metric: str) -> str:
    return TITLES.get(metric, metric)


def number(value: float | None, spec: str = ".4f") -> str:
    return UNDEFINED if value is None else format(value, spec)


def with_interval(value: float | None, ends: tuple[float, float] | None, spec: str = ".4f") -> str:
    if value is None or ends is None:
        return number(value, spec)
    return f"{value:{spec}} [{ends[0]:{spec}}, {ends[1]:{spec}}]"


def one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def escape(text: str, format: str) -> str:
    """Text that Markdown or LaTeX shows as it is."""
    text = printable(text)
    if format == "latex":
        return text.translate(_LATEX)
    return _MARKDOWN.sub(r"\\\g<0>", text) if format == "markdown" else text


def render(blocks: Iterable[Block], format: str = "text") -> str:
    return "\n\n".join(_render(block, format) for block in blocks if block)


def _render(block: Block, format: str) -> str:
    if isinstance(block, Table):
        table = tabulate(
            [[escape(one_line(cell), format) for cell in row] for row in block.rows],
            [escape(one_line(header), format) for header in block.headers],
            tablefmt=_STYLES[format],
            disable_numparse=True,
            colalign=("left", *["right"] * (len(block.headers) - 1)),
        )
        # Notebooks set a cell to the right unless it says otherwise.
        return (
            _BARE_CELL.sub(r'<\1 style="text-align: left">', table) if format == "html" else table
        )
    if format != "html":
        return f"== {one_line(block)} ==" if isinstance(block, Heading) else escape(block, format)
    tag = "h4" if isinstance(block, Heading) else "p"
    return f'<{tag} style="white-space: pre-line">{html.escape(printable(block))}</{tag}>'
