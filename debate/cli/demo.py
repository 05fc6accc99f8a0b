"""`debate demo`."""

from pathlib import Path

import click

import debate
from debate.cli import options


@click.command()
@click.option(
    "-c", "--config", type=options.PATH, help="A YAML config. By default the embedded model."
)
@options.overrides
@click.option("-o", "--out", type=options.PATH, default="runs/demo", show_default=True)
@options.limit
@options.progress
def command(
    config: Path | None, overrides: tuple[str, ...], out: Path, limit: int | None, progress: bool
) -> None:
    """Debate the packaged examples, with no key or server."""
    from debate.cli.display import show_outcome

    run = debate.demo(config, overrides=overrides, out=out, limit=limit, progress=progress)
    raise SystemExit(show_outcome(run))
