"""`debate rate`."""

from typing import Any

import click

import debate
from debate.cli import eval as scoring
from debate.cli import options


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {source: model for source, _, model in (each.partition("=") for each in given)}
    if not all(pairs.values()):
        raise click.BadParameter("write it as SOURCE=MODEL.")
    return pairs


@click.command()
@click.argument("sources", metavar="[NAME=]RUN_OR_FILE...", nargs=-1)
@options.config
@options.overrides
@click.option("--items", type=options.PATH, help="What is explained, if the sources lack it.")
@click.option(
    "--criteria",
    default="explainhm",
    show_default=True,
    help="explainhm, hatred, names joined by commas, or a YAML file of questions.",
)
@click.option("--column", "columns", multiple=True, help="Rate this column, not `explanation`.")
@click.option("--references", is_flag=True, help="Also rate the items' reference reasons.")
@click.option(
    "--author",
    "authors",
    multiple=True,
    metavar="SOURCE=MODEL",
    callback=_pairs,
    help="The model that wrote a file's explanations.",
)
@click.option(
    "--ratings", type=options.PATH, multiple=True, help="People's ratings, for agreement."
)
@click.option("--task", metavar="NAME", help="The category to rate, of several.")
@click.option("--alone", is_flag=True, help="Show each explanation without the other sources'.")
@options.limit
@click.option("-o", "--out", type=options.PATH, help="A .csv or .jsonl for the model's ratings.")
@options.cache
@scoring.seed
@options.progress
@options.as_json
def command(sources: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Have a model score explanations from 1 to 5, and compare it with people.

    The rater is the backend of the config's judge. The same command resumes.
    """
    from debate.cli.display import describe_usage

    ratings = debate.rate(sources, **settings)
    click.echo(ratings.model_dump_json(indent=2) if as_json else ratings)
    if sources:
        click.echo(f"This took {describe_usage(ratings.spent)}.", err=True)
    raise SystemExit(1 if ratings.failed else 0)
