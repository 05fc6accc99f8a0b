"""`debate explain`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options


@click.command()
@click.argument("source", metavar="RUN_OR_INPUT", type=options.PATH)
@options.config
@options.overrides
@click.option(
    "-o", "--out", type=options.PATH, help="The new run's folder. By default runs/<name>-explained."
)
@options.limit
@options.cache
@options.progress
def command(source: Path, **settings: Any) -> None:
    """Write a short reason for each flagged item of a run, or for items known to be harmful."""
    from debate.cli.display import show_outcome

    raise SystemExit(show_outcome(debate.explain(source, **settings)))
