"""`debate saliency`."""

from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("run", type=PATH)
@click.option("--of", type=click.Choice(["judge", "explainer"]), help="Where the run has both.")
@click.option("--id", "ids", multiple=True, help="This item. By default, the first ones.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N")
@click.option("--steps", type=click.IntRange(2, 4096), default=64, show_default=True, metavar="N")
@click.option("-o", "--out", type=PATH, help="The HTML file. By default RUN/saliency.html.")
def command(run: Path, out: Path | None, **settings: Any) -> None:
    """Show which words and image regions drove a trained judge or writer."""
    from debate_judges.saliency.api import saliency

    out = out or run / "saliency.html"
    found = saliency(run, out=out, **settings)
    click.echo(f"Wrote {len(found):,} items to {out}. `debate view` shows them too.", err=True)
