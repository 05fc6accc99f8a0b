"""`debate train`."""

from pathlib import Path
from typing import Any

import click

import debate
from debate.cli import options
from debate.util.text import printable


@click.command()
@click.argument("data", metavar="RUN_OR_INPUT", type=options.PATH)
@options.config
@options.overrides
@click.option(
    "--what",
    metavar="NAME",
    help="probe, fusion or writer. By default the one in the config, or else probe.",
)
@click.option(
    "-o",
    "--out",
    type=options.PATH,
    help="The checkpoint folder. By default the config's `checkpoint`, or checkpoints/<name>.",
)
@click.option(
    "--val", "validation", type=options.PATH, help="A run or input. By default a tenth is cut."
)
@click.option(
    "--debates", type=options.PATH, multiple=True, help="A run or file of debates, joined by id."
)
@click.option("--category", metavar="NAME", help="Which task, where there are several.")
@click.option(
    "--features",
    type=options.PATH,
    help="Where image features are kept. By default `features`, beside the checkpoint.",
)
@click.option("--plot", type=options.PATH, help="Draw the learning curves in this file.")
@options.progress
@options.as_json
def command(plot: Path | None, as_json: bool, **settings: Any) -> None:
    """Train a small judge or a reason writer on labelled items.

    A run's reviews count as labels. The same command resumes a training that was stopped.
    """
    checkpoint = debate.train(**settings)
    if as_json:
        click.echo(checkpoint.model_dump_json(indent=2, exclude={"examples"}))
    else:
        for split, counts in checkpoint.counts.items():
            tally = ", ".join(f"{count:,} {label}" for label, count in counts.items())
            click.echo(printable(f"{split.capitalize()}: {tally}."))
        for note in checkpoint.notes:
            click.echo(printable(note))
        scores = ", ".join(f"{name} {value:.3f}" for name, value in checkpoint.scores.items())
        click.echo(f"On validation: {scores}.")
    section = "judge" if checkpoint.kind == "judges" else "explainer"
    usage = f"{section}: {{name: {checkpoint.options['name']}, checkpoint: {checkpoint.folder}}}"
    click.echo(printable(f"To use it, put this in your config:\n  {usage}"), err=True)
    if section == "judge":
        click.echo("To debate only what it is unsure of, put it under `triage` instead.", err=True)
    if plot:
        checkpoint.plot(plot)
