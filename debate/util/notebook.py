"""Showing runs in a notebook. Users' and models' text is never read as HTML or as mathematics."""

from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath
from typing import Any

from debate.util.text import printable

MAX_SHOWN_ROWS = 10
MAX_SHOWN_CHARACTERS = 1000


def as_output(html: str) -> str:
    """Wrap HTML so that MathJax doesn't typeset what stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def run_html(path: str, size: int, tallies: dict[str, str], rows: Iterable[dict[str, Any]]) -> str:
    """Counts and the first rows. Images are only named, since notebooks get shared."""
    from jinja2 import Environment, PackageLoader

    pages = Environment(loader=PackageLoader("debate.util", ""), autoescape=True, finalize=_shown)
    return as_output(
        pages.get_template("notebook.html").render(
            path=path,
            size=size,
            tallies=tallies,
            rows=[_with_file_name(row) for row in islice(rows, MAX_SHOWN_ROWS)],
        )
    )


def _with_file_name(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"image": row["image"] and PurePath(row["image"]).name}


def _shown(value: object) -> str:
    text = "" if value is None else printable(str(value))
    return text if len(text) <= MAX_SHOWN_CHARACTERS else text[:MAX_SHOWN_CHARACTERS] + "…"
