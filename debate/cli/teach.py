"""`debate teach`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options
from debate.util.text import printable


@click.command()
@click.argument("run", type=options.PATH)
@options.config
@options.overrides
@click.option("--count", type=int, default=100, show_default=True, help="How many items to choose.")
@click.option("--category", metavar="NAME", help="Which task, where there are several.")
@click.option(
    "--features",
    type=options.PATH,
    default="checkpoints/features",
    show_default=True,
    help="Where image features are kept, for `debate train` too.",
)
@options.progress
def command(run: Path, **settings: Any) -> None:
    """Choose the items whose labels would teach a probe most, as an order of the review queue.

    Run it again once they are reviewed, and it chooses others that are unlike those.
    """
    order = debate.teach(run, **settings)
    message = (
        f"Chose {len(order):,} items. Run `debate view {run}` and review them under "
        f'"Teaches most". Then choose more, or run `debate train {run}`.'
    )
    click.echo(printable(message), err=True)
