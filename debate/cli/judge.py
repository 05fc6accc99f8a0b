"""`debate judge`."""

from pathlib import Path

import click

import debate
from debate.cli import options


@click.command()
@click.argument("run", type=options.PATH)
@options.config
@options.overrides
@click.option("-o", "--out", type=options.PATH, required=True, help="The new run's folder.")
@options.limit
@options.cache
@options.progress
def command(
    run: Path,
    config: Path | None,
    overrides: tuple[str, ...],
    out: Path,
    limit: int | None,
    cache: Path | None,
    progress: bool,
) -> None:
    """Put a run's stored debates before another judge."""
    from debate.cli.display import show_outcome

    judged = debate.judge(
        run, config, out=out, overrides=overrides, limit=limit, cache=cache, progress=progress
    )
    raise SystemExit(show_outcome(judged))
