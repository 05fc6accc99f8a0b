"""The `debate` command. Its subcommands come from plugins."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from debate.components.registry import lookup, registered
from debate.errors import DebateError
from debate.util.gc_tuning import rarer_collections
from debate.util.text import printable

INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(registered("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = lookup("commands", cmd_name)
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Collecting torch's and transformers' modules would delay the exit by a second.
        atexit.register(gc.freeze)
        try:
            with rarer_collections():
                return super().main(*args, **kwargs)
        except DebateError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(1 if error.some_ran else 2)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished work is kept: the same command resumes it.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="debate-toolkit")
@click.option("--traceback", is_flag=True, help="Show the whole traceback of a plugin's exception.")
@click.pass_context
def main(context: click.Context, traceback: bool) -> None:
    """Debates between LLM agents, with explainable harmful-meme detection built in."""
    if traceback:
        context.with_resource(_showing_tracebacks())


@contextmanager
def _showing_tracebacks() -> Iterator[None]:
    import logging

    log, handler = logging.getLogger("debate.tracebacks"), logging.StreamHandler()
    log.setLevel(logging.DEBUG)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
