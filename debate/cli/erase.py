"""`debate erase`."""

from pathlib import Path

import click

import debate
from debate.cli import options
from debate.util.text import printable

MAX_SHOWN_IDS = 5


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--id", "ids", multiple=True, help="An item's id.")
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    help="The items with this value. Conditions on different columns must all hold.",
)
@click.option("--yes", is_flag=True, help="Don't ask first.")
def command(run: Path, ids: tuple[str, ...], where: tuple[str, ...], yes: bool) -> None:
    """Remove items from a run, with all that was derived from them."""
    from debate.store.erasing import out_of_reach, select_items

    if any("=" not in condition for condition in where):
        raise debate.UsageError("--where takes COLUMN=VALUE, as in --where author=u7.")
    conditions = [(column, value) for column, _, value in (each.partition("=") for each in where)]
    opened = debate.Run(run)
    chosen = select_items(opened, ids, conditions)
    if chosen and not yes:
        shown = ", ".join([*chosen[:MAX_SHOWN_IDS], *(["..."] if chosen[MAX_SHOWN_IDS:] else [])])
        question = f"Erase {len(chosen):,} items ({shown}) from {run}? This can't be undone."
        click.confirm(printable(question), abort=True, err=True)
    if chosen or ids:
        debate.erase(opened, chosen or ids)
    outcome = f"Erased {len(chosen):,} items from {run}. {out_of_reach(opened)}"
    click.echo(printable(outcome if chosen else f"No item of {run} matches."), err=True)
