"""What training registers."""

from debate.hookspecs import hookimpl


@hookimpl
def debate_commands() -> dict[str, str]:
    return {"train": "debate.cli.train:command"}
