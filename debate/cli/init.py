"""`debate init`."""

from pathlib import Path

import click

import debate
from debate.cli import options


@click.command()
@click.argument("preset", default="local")
@click.option("-o", "--out", type=options.PATH, default=options.DEFAULT_CONFIG, show_default=True)
def command(preset: str, out: Path) -> None:
    """Write a commented config.

    `debate plugins` lists the presets.
    """
    click.echo(f"Wrote {debate.init(preset, out)}. Next: debate run INPUT -c {out}", err=True)
