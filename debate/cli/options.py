"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

DEFAULT_CONFIG = Path("debate.yaml")


def _config_or_default(
    ctx: click.Context, param: click.Parameter, given: Path | None
) -> Path | None:
    if given is None and DEFAULT_CONFIG.is_file():
        click.echo(f"Using {DEFAULT_CONFIG}.", err=True)
        return DEFAULT_CONFIG
    return given


PATH = click.Path(path_type=Path)

config = click.option(
    "-c",
    "--config",
    type=PATH,
    callback=_config_or_default,
    help="A YAML config. By default debate.yaml, if it is here.",
)
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change one config value."
)
limit = click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the first N rows.")
cache = click.option(
    "--cache", type=PATH, help="Share calls through this file, or reuse those of this run."
)
progress = click.option("--progress/--no-progress", default=True, help="Show a progress bar.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def config_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a Click command `config`, `overrides` and `cache`, from -c, --set and --cache."""
    return config(overrides(cache(command)))
