"""`debate batches`."""

from pathlib import Path

import click

import debate
from debate.cli import options
from debate.util.text import printable


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--cancel", is_flag=True, help="End the open batches. It takes the run's config.")
@click.option(
    "--forget",
    is_flag=True,
    help="Give up the open batches, if the provider has lost them. Their calls are paid for again.",
)
@options.config
@options.overrides
def command(
    run: Path, cancel: bool, forget: bool, config: Path | None, overrides: tuple[str, ...]
) -> None:
    """List the batches that a run has sent to its provider, or cancel them."""
    import asyncio
    from datetime import datetime

    from tabulate import tabulate

    from debate.backends.batch_control import cancel_batches, forget_batches, list_batches
    from debate.config.loader import load_config

    folder = debate.Run(run).path
    if cancel:
        count = asyncio.run(cancel_batches(folder, load_config(config, overrides).backends))
        outcome = "`debate run` collects the replies that they have, and sends the rest again."
        click.echo(f"Asked to cancel {count:,} batches. {outcome}", err=True)
    if forget:
        click.echo(f"Gave up {forget_batches(folder):,} batches.", err=True)
    if cancel or forget:
        return
    rows = [
        [
            each.id or "",
            each.backend,
            each.calls,
            f"{datetime.fromtimestamp(each.sent):%F %R}",
            "no" if each.stage == "open" else "yes",
            each.status,
        ]
        for each in list_batches(folder)
    ]
    table = tabulate(rows, ["Batch", "Backend", "Calls", "Sent", "Collected", "Last heard"])
    click.echo(printable(table) if rows else f"{printable(str(run))} has sent no batches.")
