"""What `eval` returns."""

from collections.abc import Iterator

from pydantic import BaseModel

from debate.evaluation.metrics.bootstrap import Interval
from debate.evaluation.scores.rounds import RoundScore
from debate.evaluation.tables import Block, Heading, Shown, Table, number, title, with_interval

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
    mae: float | None = None
    spearman: float | None = None
    kappa: float | None = None
    """Cohen's, with quadratic weights."""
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
    declined: dict[str, int] = {}
    """Declined turns, by the label that their speaker was to argue, or else by its name."""
    with_probabilities: int = 0
    with_references: int = 0
    with_targets: int = 0
    bertscore_model: str | None = None
    rounds: list[RoundScore] = []
    turned_wrong: float | None = None
    """Of the items that were right after an earlier round, the share that end wrong."""
    task: str | None = None
    categories: dict[str, "Report"] = {}
    """A report for each category or rule. Only a policy with `rules` also has scores of its own."""
    all_rules_right: float | None = None
    """The share of posts for which every rule is decided rightly."""
    forced: bool = False
    by: str | None = None
    groups: dict[str, "Report"] = {}
    reviewed: int = 0
    """Items whose gold label is a review's."""
    without_gold: int = 0
    unknown_gold: int = 0
    """Items left out because the task can't score their gold label."""
    trained_on: int = 0
    """Scored items that a trained judge or writer of the run learned from."""
    without_prediction: int = 0
    ungraded: int = 0
    notes: list[str] = []

    def _blocks(self) -> Iterator[Block]:
        return report_blocks(self)


MAX_SHOWN_LABELS = 30
_NOT_BY_GROUP = ("average_precision", "accuracy_decided", "bertscore_precision", "bertscore_recall")


def report_blocks(report: Report) -> Iterator[Block]:
    for name, category in report.categories.items():
        yield Heading(name)
        yield from report_blocks(category)
    if report.intervals:
        if report.categories:
            yield Heading("any rule")
        yield _heading(report)
        yield from _scores(report)
    if report.all_rules_right is not None:
        yield f"Every rule is right for {report.all_rules_right:.1%} of the posts."
    yield "\n".join(report.notes)


def _heading(report: Report) -> str:
    task = f" of {report.task}" if report.task else ""
    tally = ", ".join(f"{count:,} {status}" for status, count in sorted(report.statuses.items()))
    forced = " Undecided items take their more probable label." if report.forced else ""
    heading = f"{report.n:,} items{task}{tally and ': '}{tally}.{forced}"
    if report.declined:
        sides = ", ".join(
            f"{count:,} for {side}" for side, count in sorted(report.declined.items())
        )
        heading += f"\nDeclined turns: {sides}."
    if report.explained is not None:
        heading += (
            f"\nExplanations are scored on {report.with_references:,} with reference reasons and "
            f"{report.with_targets:,} with targets."
        )
    if report.bertscore_model:
        heading += f"\nBERTScore is from {report.bertscore_model}, rescaled with its baseline."
    return heading


def _scores(report: Report) -> Iterator[Block]:
    metrics = [name for name in report.intervals if getattr(report, name) is not None]
    yield Table(["", "Score [95% interval]"], ([title(m), _cell(report, m)] for m in metrics))
    if len(report.labels) > MAX_SHOWN_LABELS:
        yield f"There are {len(report.labels):,} labels. --json has the scores of each."
    elif report.labels:
        yield from _labels(report)
    if report.rounds:
        yield from _rounds(report)
    if report.by:
        shown = [name for name in metrics if name not in _NOT_BY_GROUP]
        yield Table(
            [report.by, "Items", *map(title, shown)],
            (
                [name, f"{group.n:,}", *(_cell(group, metric, ".3f") for metric in shown)]
                for name, group in report.groups.items()
            ),
        )


def _cell(report: Report, metric: str, spec: str = ".4f") -> str:
    return with_interval(getattr(report, metric, None), report.intervals.get(metric), spec)


def _labels(report: Report) -> Iterator[Block]:
    yield Table(
        ["Label", "Precision", "Recall", "F1", "Items"],
        (
            [label, *map(number, (score.precision, score.recall, score.f1)), f"{score.support:,}"]
            for label, score in report.labels.items()
        ),
    )
    verdicts = [*report.labels] if report.coverage == 1 else [*report.labels, NO_VERDICT]
    yield Table(
        ["Gold \\ verdict", *verdicts],
        ([gold, *(row.get(v, 0) for v in verdicts)] for gold, row in report.confusion.items()),
    )


def _rounds(report: Report) -> Iterator[Block]:
    yield Table(
        ["Round", "Accuracy", "Coverage", "Right to wrong", "Right to undecided", "Wrong to right"],
        (
            [
                each.round,
                number(each.accuracy),
                number(each.coverage),
                each.right_to_wrong,
                each.right_to_undecided,
                each.wrong_to_right,
            ]
            for each in report.rounds
        ),
    )
    if report.turned_wrong is not None:
        yield f"Of the answers that were once right, {report.turned_wrong:.1%} ended wrong."
