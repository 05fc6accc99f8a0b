"""Tables in which names and labels stay text, whatever the format."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from debate.text import printable

UNDEFINED = "-"
TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "coverage": "Coverage",
    "accuracy_decided": "Accuracy when decided",
}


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


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], format: str = "simple") -> str:
    """The first column names the row, and the others hold numbers."""
    return tabulate(
        [[one_line(cell) for cell in row] for row in rows],
        [one_line(header) for header in headers],
        tablefmt=format,
        disable_numparse=True,
        colalign=("left", *["right"] * (len(headers) - 1)),
    )
