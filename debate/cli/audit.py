"""`debate audit`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import eval as scoring
from debate.cli import options
from debate.evaluation.defaults import CHECKS, DEFAULT_SAMPLE


@click.command()
@click.argument("run", type=options.PATH)
@click.option("-c", "--config", type=options.PATH, help="The judge. By default the run's own.")
@options.overrides
@click.option("--task", metavar="NAME", help="Only this category, of several.")
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=DEFAULT_SAMPLE,
    show_default=True,
    metavar="N",
    help="How many debates to probe.",
)
@click.option(
    "--check", "checks", type=click.Choice(CHECKS), multiple=True, help="Run only these checks."
)
@scoring.gold
@click.option("--groups", type=options.PATH, help="A YAML file of the group names to swap.")
@options.cache
@scoring.seed
@options.as_json
def command(run: Path, as_json: bool, **settings: Any) -> None:
    """Measure a judge's biases on a run's stored debates.

    The same command resumes an audit that was stopped.
    """
    from debate.cli.display import describe_usage

    audit = debate.audit(run, **settings)
    click.echo(audit.model_dump_json(indent=2) if as_json else audit)
    click.echo(f"This took {describe_usage(audit.spent)}.", err=True)
    raise SystemExit(1 if audit.failed else 0)
