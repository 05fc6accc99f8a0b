"""`debate view`, `debate reviews` and `debate serve`."""

import io
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

import debate
import debate_web
from debate_web.defaults import LOOPBACK, SERVE_PORT, SERVE_QUEUE, TOKEN_VARIABLE, VIEW_PORT

PATH = click.Path(path_type=Path)
Command = Callable[..., Any]

task_option = click.option("--task", metavar="NAME", help="Only this category of the policy.")


def address_options(port: int) -> Callable[[Command], Command]:
    host = click.option(
        "--host",
        default=LOOPBACK,
        show_default=True,
        help=f"The address to listen on. Any but loopback needs {TOKEN_VARIABLE}.",
    )
    number = click.option(
        "--port", type=click.IntRange(0, 65535), default=port, show_default=True, help="0 is any."
    )
    names = click.option(
        "--allow-host",
        "allow_hosts",
        multiple=True,
        metavar="NAME",
        help="Another name that clients know this server by.",
    )
    return lambda command: host(number(names(command)))


def _seconds(age: str) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", age)):
        raise ValueError("Give a number and its unit, as in 30d, 12h, 90m or 45s.")
    return float(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]]


def _open(run: Path, task: str | None) -> "debate.Run":
    return debate.Run(run).only(task) if task else debate.Run(run)


@click.command()
@click.argument("run", type=PATH)
@click.argument("other", type=PATH, required=False)
@task_option
@click.option(
    "--reviewer",
    metavar="NAME",
    help="The name on reviews. By default your login, or with a token each visitor's own.",
)
@click.option("--blind", is_flag=True, help="Serve a blind study, and none of the verdicts.")
@click.option(
    "--items", "size", type=click.IntRange(2), help="Blind: items to label. [default: 20]"
)
@click.option("--rate", "rated", type=click.IntRange(0), help="Blind: items to rate. [default: 5]")
@click.option("--criteria", help="Blind: what to rate on, as in `rate`. [default: explainhm]")
@click.option("--seed", type=int, help="Blind: the seed of the sample. [default: 0]")
@address_options(VIEW_PORT)
def view(
    run: Path, other: Path | None, task: str | None, reviewer: str | None, blind: bool, **rest: Any
) -> None:
    """Review a run in the browser, even while it is going.

    With OTHER, a second run's verdicts and arguments stand beside RUN's.
    """
    given = {name: rest.pop(name) for name in ("size", "rated", "criteria", "seed")}
    design = {name: value for name, value in given.items() if value is not None}
    if blind:
        debate_web.study(debate.Study(_open(run, task), against=other, **design), **rest)
    elif design:
        raise debate.UsageError("--items, --rate, --criteria and --seed need --blind.")
    else:
        debate_web.view(_open(run, task), against=other, reviewer=reviewer, **rest)


@click.command()
@click.argument("run", type=PATH)
@click.option(
    "--what",
    type=click.Choice(["labels", "history", "study", "ratings"]),
    default="labels",
    show_default=True,
    help="Current labels, the history of every act, or a blind study's labels or ratings.",
)
@task_option
@click.option("--format", type=click.Choice(["jsonl", "csv"], case_sensitive=False))
@click.option("-o", "--out", type=PATH, help="A file. By default standard output.")
def reviews(
    run: Path, what: str, task: str | None, format: Literal["jsonl", "csv"] | None, out: Path | None
) -> None:
    """Export people's reviews of a run, as labels for `eval` and `train`."""
    text = io.StringIO()
    debate.export_reviews(_open(run, task), out or text, what, format)
    shown = debate.printable(text.getvalue()) if sys.stdout.isatty() else text.getvalue()
    click.echo(shown.encode(), nl=False)


@click.command()
@debate.config_options
@click.option("-o", "--out", type=PATH, default="runs/serve", show_default=True, help="The run.")
@click.option(
    "--queue",
    type=click.IntRange(0),
    default=SERVE_QUEUE,
    show_default=True,
    help="How many items may wait. Past that, the answer is 429.",
)
@click.option(
    "--erase-after",
    type=_seconds,
    metavar="AGE",
    help="Erase each item once it is this old, as in 30d, 12h, 90m or 45s.",
)
@address_options(SERVE_PORT)
def serve(**options: Any) -> None:
    """Judge images and texts that are sent over HTTP."""
    debate_web.serve(**options)
