"""`debate eval`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options
from debate.evaluation.defaults import BERTSCORE_MODEL

gold = click.option(
    "--gold", type=options.PATH, help="A file of gold labels, joined by id or content."
)
task = click.option(
    "--task", help="One category of several; or a task's name or file, where the input has none."
)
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
@click.option(
    "--bertscore",
    is_flag=False,
    flag_value=BERTSCORE_MODEL,
    metavar="[MODEL]",
    help=f"Add BERTScore, which loads a model: by default {BERTSCORE_MODEL}.",
)
@click.option("--targets", type=options.PATH, help="A YAML file of groups, for target accuracy.")
@click.option(
    "-c",
    "--config",
    type=options.PATH,
    help="Its `input` reads the gold file, and its judge grades `scoring: model` answers.",
)
@options.overrides
@options.cache
@seed
@options.as_json
def command(source: Path, as_json: bool, **settings: Any) -> None:
    """Score a run, or any file with `id` and a `label` or an `explanation`."""
    report = debate.evaluate(source, **settings)
    click.echo(report.model_dump_json(indent=2) if as_json else report)
