"""`debate run`."""

from pathlib import Path

import click

import debate
from debate.cli import options


@click.command()
@click.argument("source", metavar="INPUT", type=options.PATH)
@options.config
@options.overrides
@click.option(
    "-o", "--out", type=options.PATH, help="The run folder. By default runs/<input name>."
)
@options.limit
@click.option(
    "--sample",
    type=click.IntRange(1),
    metavar="N",
    help="Run a seeded pilot of N rows, and project the whole.",
)
@options.cache
@options.progress
@click.option("--dry-run", is_flag=True, help="Show the prompts and the cost, and call nothing.")
@click.option(
    "--wait/--no-wait",
    default=True,
    help="Wait for a provider's batches, or only send them and exit with 1.",
)
def command(
    source: Path,
    config: Path | None,
    overrides: tuple[str, ...],
    out: Path | None,
    limit: int | None,
    sample: int | None,
    cache: Path | None,
    progress: bool,
    dry_run: bool,
    wait: bool,
) -> None:
    """Debate and judge an image, a folder or a file of rows.

    The same command resumes a run that was stopped.
    """
    from debate.cli.display import show_estimate, show_outcome

    if dry_run:
        show_estimate(
            debate.dry_run(source, config, overrides=overrides, limit=limit, sample=sample)
        )
        return
    run = debate.run(
        source,
        config,
        overrides=overrides,
        out=out,
        limit=limit,
        sample=sample,
        cache=cache,
        progress=progress,
        wait=wait,
    )
    raise SystemExit(show_outcome(run))
