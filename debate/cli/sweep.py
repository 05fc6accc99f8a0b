"""`debate sweep`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options
from debate.cli.compare import comparison_options, show


@click.command()
@click.argument("file", type=options.PATH)
@click.option(
    "-o", "--out", type=options.PATH, help="The runs' folder. By default runs/<file name>."
)
@click.option("--input", type=options.PATH, help="Use this input, not the file's.")
@options.overrides
@options.limit
@options.cache
@comparison_options
def command(
    file: Path, format: str, as_json: bool, plot: Path | None, metric: str | None, **settings: Any
) -> None:
    """Run a grid of configs and seeds with one cache, and compare them.

    The same command resumes a sweep that was stopped.
    """
    comparison = debate.sweep(file, **settings)
    show(comparison, format, as_json, plot, metric)
    raise SystemExit(0 if all(run.complete for run in comparison.runs) else 1)
