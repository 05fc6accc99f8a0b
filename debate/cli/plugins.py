"""`debate plugins`."""

import json
from pathlib import Path

import click

import debate
from debate.cli import options


@click.command()
@options.config
@options.as_json
def command(config: Path | None, as_json: bool) -> None:
    """List the backends, protocols, judges, tasks and more that are installed."""
    if config:
        debate.load_config(config)
    found = debate.plugins()
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    formatter = click.HelpFormatter(max_width=100)
    for kind, entries in found.items():
        if entries:
            with formatter.section(kind.capitalize()):
                formatter.write_dl([(entry["name"], entry["summary"]) for entry in entries])
    click.echo(formatter.getvalue(), nl=False)
