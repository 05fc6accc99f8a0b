"""The commands and metrics of evaluation, through the same hooks as any plugin."""

from debate.hookspecs import hookimpl

COMMANDS = ("eval",)
METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "MacroF1",
    "auroc": "Auroc",
    "average_precision": "AveragePrecision",
    "coverage": "Coverage",
    "accuracy_decided": "AccuracyDecided",
}


@hookimpl
def debate_commands() -> dict[str, str]:
    return {name: f"debate.cli.{name}:command" for name in COMMANDS}


@hookimpl
def debate_metrics() -> dict[str, str]:
    return {name: f"debate.evaluation.metrics:{cls}" for name, cls in METRICS.items()}
