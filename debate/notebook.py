"""Showing runs in a notebook. Users' and models' text is never read as HTML or as mathematics."""

from collections import Counter
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from debate.text import printable

if TYPE_CHECKING:
    from debate.runs import Run

MAX_SHOWN_ROWS = 10
MAX_SHOWN_CHARACTERS = 1000
MAX_TALLIED = 20_000
"""Counting labels reads every result, so a larger run shows only its statuses."""


def as_output(html: str) -> str:
    """MathJax would typeset what stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def run_html(run: "Run") -> str:
    """Counts and the first rows. Images are only named, since notebooks get shared."""
    from jinja2 import Environment, PackageLoader

    pages = Environment(loader=PackageLoader("debate", ""), autoescape=True, finalize=_shown)
    return as_output(
        pages.get_template("notebook.html").render(
            path=str(run.path),
            size=len(run),
            tallies={task.name: _tally(run.only(task.name)) for task in run.tasks},
            rows=[_with_file_name(row) for row in islice(run, MAX_SHOWN_ROWS)],
        )
    )


def _tally(run: "Run") -> str:
    counts = Counter(run.statuses())
    if counts.total() <= MAX_TALLIED:
        counts.pop("decided", None)
        for outcome in run.outcomes():
            counts[outcome.label or ""] += outcome.count
        counts.pop("", None)
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common(MAX_SHOWN_ROWS))


def _with_file_name(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"image": row["image"] and PurePath(row["image"]).name}


def _shown(value: object) -> str:
    text = "" if value is None else printable(str(value))
    return text if len(text) <= MAX_SHOWN_CHARACTERS else text[:MAX_SHOWN_CHARACTERS] + "…"
