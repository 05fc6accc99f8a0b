"""`debate eval`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options

gold = click.option("--gold", type=options.PATH, help="A file of gold labels, joined by id.")
task = click.option("--task", help="The task's name or file, where the input doesn't say.")
forced = click.option(
    "--forced", is_flag=True, help="Take each undecided item's more probable label."
)
grader = click.option(
    "-c", "--config", type=options.PATH, help="Its judge's backend grades `scoring: model` answers."
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="The seed of random draws.")


@click.command()
@click.argument("source", metavar="RUN_OR_PREDICTIONS", type=options.PATH)
@gold
@task
@click.option("--by", metavar="COLUMN", help="Also score each value of this column.")
@forced
@click.option("--intersect", is_flag=True, help="Leave out gold rows that have no prediction.")
@grader
@options.overrides
@options.cache
@seed
@options.as_json
def command(source: Path, as_json: bool, **settings: Any) -> None:
    """Score a run, or any file with `id` and `label`, against gold labels."""
    report = debate.evaluate(source, **settings)
    click.echo(report.model_dump_json(indent=2) if as_json else report)
