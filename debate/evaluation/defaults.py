"""The names of evaluation that `--help` needs without NumPy."""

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
    "mae": "MeanAbsoluteError",
    "spearman": "Spearman",
    "kappa": "WeightedKappa",
}
