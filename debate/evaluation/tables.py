"""Tables in which names and labels stay text, whatever the format."""

import re
from collections.abc import Iterable, Sequence

from tabulate import LATEX_ESCAPE_RULES, tabulate

from debate.text import printable

UNDEFINED = "-"
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "coverage": "Coverage",
    "accuracy_decided": "Accuracy when decided",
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
_STYLES = {"text": "simple", "markdown": "pipe", "latex": "latex_raw"}
# A row that starts with [ or * would be read as an argument of the line break before it.
_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"[": "{[}", "*": "{*}", "|": r"\textbar{}"})
# A bracket is a link only before another bracket, so intervals stay readable.
_MARKDOWN = re.compile(r"[\\`*_|<>&~$]|(?<=\])[(\[]")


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


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], format: str = "text") -> str:
    """The first column names the row, and the others hold numbers."""
    return tabulate(
        [[escape(one_line(cell), format) for cell in row] for row in rows],
        [escape(one_line(header), format) for header in headers],
        tablefmt=_STYLES[format],
        disable_numparse=True,
        colalign=("left", *["right"] * (len(headers) - 1)),
    )
