"""What the core registers, through the same hooks as any plugin."""

from pathlib import Path

from debate.components.hookspecs import hookimpl
from debate.evaluation.defaults import METRICS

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
COMMANDS = (
    "demo",
    "init",
    "run",
    "judge",
    "explain",
    "teach",
    "train",
    "export",
    "erase",
    "batches",
    "plugins",
    "eval",
    "compare",
    "sweep",
    "audit",
    "rate",
)


@hookimpl
def debate_protocols() -> dict[str, str]:
    return {name: f"debate.agents.protocols:{name.replace('-', '_')}" for name in PROTOCOLS}


@hookimpl
def debate_debaters() -> dict[str, str]:
    return {
        "llm": "debate.agents.llm_debater:LLMDebater",
        "best-of": "debate.agents.best_of:BestOf",
    }


@hookimpl
def debate_tools() -> dict[str, str]:
    return {
        "calculator": "debate.tools.calculator:calculator",
        "search": "debate.tools.search:Search",
    }


@hookimpl
def debate_tasks() -> dict[str, Path]:
    return {path.stem: path for path in Path(__file__).parent.glob("tasks/builtin/*.yaml")}


@hookimpl
def debate_commands() -> dict[str, str]:
    return {name: f"debate.cli.{name}:command" for name in COMMANDS}


@hookimpl
def debate_readers() -> dict[str, str]:
    return {
        "json": "debate.inputs.formats.json_files:JSONReader",
        "csv": "debate.inputs.formats.csv_files:CSVReader",
        "excel": "debate.inputs.formats.excel_files:ExcelReader",
        "parquet": "debate.inputs.formats.parquet_files:ParquetReader",
    }


@hookimpl
def debate_metrics() -> dict[str, str]:
    return {name: f"debate.evaluation.metrics.labels:{cls}" for name, cls in METRICS.items()}
