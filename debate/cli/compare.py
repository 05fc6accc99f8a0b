"""`debate compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import debate
from debate.cli import eval as scoring
from debate.cli import options
from debate.evaluation.defaults import FORMATS
from debate.util.text import printable

if TYPE_CHECKING:
    from debate.evaluation.comparisons.result import Comparison


def _check_plot(ctx: click.Context, param: click.Parameter, file: Path | None) -> Path | None:
    if file is not None:
        from debate.evaluation.comparisons.plot import check_plot_file

        check_plot_file(file)
    return file


def comparison_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options that `sweep` shares."""
    shared = (
        scoring.gold,
        scoring.forced,
        click.option(
            "--all-pairs", is_flag=True, help="Test every pair, not only against the first."
        ),
        click.option("--format", type=click.Choice(FORMATS), default="text", help="Of the tables."),
        options.as_json,
        click.option(
            "--plot",
            type=options.PATH,
            callback=_check_plot,
            help="Draw quality against cost, to a .png, .svg or .pdf file.",
        ),
        click.option("--metric", help="The plot's quality. By default it depends on the task."),
    )
    for option in reversed(shared):
        function = option(function)
    return function


def show(
    comparison: "Comparison", format: str, as_json: bool, plot: Path | None, metric: str | None
) -> None:
    click.echo(comparison.model_dump_json(indent=2) if as_json else comparison.table(format))
    for note in comparison.notes:
        click.echo(printable(note), err=True)
    if plot:
        comparison.plot(plot, metric)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=options.PATH)
@click.option("--intersect", is_flag=True, help="Compare only the items that the runs share.")
@comparison_options
@scoring.task
@scoring.grader
@scoring.seed
def command(
    runs: tuple[Path, ...],
    format: str,
    as_json: bool,
    plot: Path | None,
    metric: str | None,
    **settings: Any,
) -> None:
    """Test whether runs differ in quality, and show what each cost.

    Each is set against the first. A predictions file or a sweep's folder may stand for a run.
    """
    show(debate.compare(runs, **settings), format, as_json, plot, metric)
