"""The commands and metrics of evaluation, and the names that `--help` needs without NumPy."""

from debate.hookspecs import hookimpl

COMMANDS = ("eval", "compare", "sweep", "audit", "rate")
FORMATS = ("text", "markdown", "csv", "latex")
CHECKS = ("position", "label", "length", "calibration", "injection", "group")
DEFAULT_SAMPLE = 100
BERTSCORE_MODEL = "FacebookAI/roberta-large"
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
