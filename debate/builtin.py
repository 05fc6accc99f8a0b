"""What the core registers, through the same hooks as any plugin."""

from pathlib import Path

from debate.hookspecs import hookimpl

PROTOCOLS = (
    "direct",
    "chain-of-thought",
    "self-consistency",
    "consultancy",
    "dialectic",
    "cross-examination",
    "moderated",
    "society",
)
COMMANDS = ("demo", "init", "run", "judge", "explain", "train", "export", "plugins")


@hookimpl
def debate_protocols() -> dict[str, str]:
    return {name: f"debate.protocols:{name.replace('-', '_')}" for name in PROTOCOLS}


@hookimpl
def debate_debaters() -> dict[str, str]:
    return {"llm": "debate.llm_debater:LLMDebater"}


@hookimpl
def debate_tasks() -> dict[str, Path]:
    return {path.stem: path for path in Path(__file__).with_name("tasks").glob("*.yaml")}


@hookimpl
def debate_commands() -> dict[str, str]:
    return {name: f"debate.cli.{name}:command" for name in COMMANDS}
