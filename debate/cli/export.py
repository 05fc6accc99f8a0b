"""`debate export`."""

import io
import os
import sys
from pathlib import Path
from typing import Literal, get_args

import click

import debate
from debate.cli import options
from debate.util.text import printable

Format = Literal["jsonl", "csv", "sft", "preferences"]


class _Terminal(io.StringIO):
    """A CSV cell holds control characters as they are, so a terminal gets them replaced."""

    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--format", type=click.Choice(get_args(Format), case_sensitive=False))
@click.option("-o", "--out", type=options.PATH, help="A file. By default standard output.")
@click.option("--task", metavar="NAME", help="Only this category of the policy.")
def command(run: Path, format: Format | None, out: Path | None, task: str | None) -> None:
    """Write a run's results as JSON Lines or CSV, or its turns as chats for fine-tuning."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    screen = _Terminal() if format == "csv" and sys.stdout.isatty() else sys.stdout
    try:
        debate.export(debate.Run(run).only(task) if task else run, out or screen, format)
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again as it exits, and would print the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` may stop when it likes.
        if not isinstance(error, BrokenPipeError):
            raise debate.StorageError(f"The export can't be written: {error.strerror}.") from error
