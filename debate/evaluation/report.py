"""What `eval` returns."""

from collections.abc import Iterator

from pydantic import BaseModel

from debate.evaluation.bootstrap import Interval
from debate.evaluation.rounds import RoundScore
from debate.evaluation.tables import Block, Shown

NO_VERDICT = "(no verdict)"


class LabelScore(BaseModel):
    """One label against the rest."""

    precision: float | None
    recall: float | None
    f1: float
    support: int


class Report(Shown):
    """Scores as fractions, None where undefined. Plugins' metrics are attributes too."""

    model_config = {"extra": "allow"}

    n: int
    """Items whose verdicts are scored, or whose explanations are if no verdict is."""
    accuracy: float | None = None
    macro_f1: float | None = None
    auroc: float | None = None
    average_precision: float | None = None
    coverage: float | None = None
    accuracy_decided: float | None = None
    bleu: float | None = None
    rouge_l: float | None = None
    harmonic_mean: float | None = None
    bertscore_precision: float | None = None
    bertscore_recall: float | None = None
    bertscore_f1: float | None = None
    target_accuracy: float | None = None
    distinct: float | None = None
    """The number of different explanations, over the number of items."""
    explained: float | None = None
    """The share of items that have an explanation."""
    intervals: dict[str, Interval | None] = {}
    """The 95% bootstrap interval of each metric."""
    labels: dict[str, LabelScore] = {}
    confusion: dict[str, dict[str, int]] = {}
    """Counts by gold label, then by verdict."""
    statuses: dict[str, int] = {}
    with_probabilities: int = 0
    with_references: int = 0
    with_targets: int = 0
    bertscore_model: str | None = None
    rounds: list[RoundScore] = []
    turned_wrong: float | None = None
    """Of the items that were right after an earlier round, the share that end wrong."""
    task: str | None = None
    categories: dict[str, "Report"] = {}
    """Where there are several, they hold all the scores."""
    forced: bool = False
    by: str | None = None
    groups: dict[str, "Report"] = {}
    reviewed: int = 0
    """Items whose gold label is a review's."""
    without_gold: int = 0
    without_prediction: int = 0
    ungraded: int = 0
    notes: list[str] = []

    def _blocks(self) -> Iterator[Block]:
        from debate.evaluation.report_text import report_blocks

        return report_blocks(self)
