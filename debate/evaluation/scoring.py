"""`eval`: how good one system's verdicts are."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from debate.config import ConfigSource, Overrides
from debate.errors import UsageError, suggest
from debate.evaluation.bootstrap import Interval, interval, resample
from debate.evaluation.entries import Entry, Scorable, read_gold
from debate.evaluation.hooks import METRICS
from debate.evaluation.marking import Marked, Marking, mark
from debate.evaluation.metric import Metric, Predictions
from debate.evaluation.metrics import occurring
from debate.evaluation.rounds import RoundScore, score_rounds
from debate.evaluation.spelling import TaskSource
from debate.reading.rows import Source
from debate.registry import build, registered
from debate.sync import blocking

MAX_GROUPS = 1000
NO_VERDICT = "(no verdict)"
NO_VALUE = "(none)"


class LabelScore(BaseModel):
    """One label against the rest."""

    precision: float | None
    recall: float | None
    f1: float
    support: int


class Report(BaseModel):
    """Scores as fractions, None where undefined. Plugins' metrics are attributes too."""

    model_config = {"extra": "allow"}

    n: int
    accuracy: float
    macro_f1: float | None
    auroc: float | None
    average_precision: float | None
    coverage: float
    accuracy_decided: float | None
    intervals: dict[str, Interval | None]
    """The 95% bootstrap interval of each metric."""
    labels: dict[str, LabelScore]
    confusion: dict[str, dict[str, int]]
    """Counts by gold label, then by verdict."""
    statuses: dict[str, int]
    with_probabilities: int
    rounds: list[RoundScore] = []
    turned_wrong: float | None = None
    """Of the items that were right after an earlier round, the share that end wrong."""
    task: str | None = None
    forced: bool = False
    by: str | None = None
    groups: dict[str, "Report"] = {}
    without_gold: int = 0
    without_prediction: int = 0
    ungraded: int = 0
    notes: list[str] = []

    def __str__(self) -> str:
        from debate.evaluation.report_text import report_text

        return report_text(self)


async def aevaluate(
    source: Scorable,
    gold: Source | None = None,
    *,
    task: TaskSource = None,
    by: str | None = None,
    forced: bool = False,
    intersect: bool = False,
    seed: int = 0,
    config: ConfigSource = None,
    overrides: Overrides = (),
    cache: str | Path | None = None,
) -> Report:
    """Score a run, a file of predictions, or rows with `id` and `label`.

    `forced` takes each undecided item's more probable label. `config` names the model that grades
    open answers, for a task with `scoring: model`.
    """
    rows = None if gold is None else read_gold(gold)
    marked = await mark(
        source, Marking(rows, task, forced, by, intersect, config, overrides, cache)
    )
    system, metrics = marked.system, load_metrics()
    groups = _groups(marked, by) if by else {}
    report = _score(marked, system.entries, metrics, seed)
    return report.model_copy(
        update={
            "task": marked.task and marked.task.name,
            "forced": forced,
            "by": by,
            "groups": {name: _score(marked, each, metrics, seed) for name, each in groups.items()},
            "without_gold": system.without_gold,
            "without_prediction": system.without_prediction,
            "ungraded": len(system.ungraded),
            "notes": system.notes + _remarks(marked, report),
        }
    )


evaluate = blocking(aevaluate)


def load_metrics() -> dict[str, Metric]:
    """Every registered metric, the built-ins first."""
    others = sorted(registered("metrics").keys() - METRICS.keys())
    for name in others:
        if hasattr(Report, name) or name in Report.model_fields:
            raise UsageError(f"A plugin's metric can't be named '{name}'. Rename it.")
    return {name: build("metrics", name) for name in (*METRICS, *others)}


def measure(
    metrics: dict[str, Metric], predictions: Predictions, seed: int
) -> tuple[dict[str, float | None], dict[str, Any]]:
    """Each metric's value, and the resampled values of those that are defined."""
    values: dict[str, float | None] = {}
    for name, metric in metrics.items():
        value = metric.value(predictions)
        values[name] = float(value) if value is not None and math.isfinite(value) else None
    defined = {name: metric for name, metric in metrics.items() if values[name] is not None}
    return values, resample(defined, predictions, seed)


def _score(marked: Marked, entries: list[Entry], metrics: dict[str, Metric], seed: int) -> Report:
    predictions = marked.predictions(entries)
    values, draws = measure(metrics, predictions, seed)
    rounds, turned_wrong = score_rounds(entries)
    details = {
        "n": len(entries),
        "intervals": {name: interval(draws[name]) if name in draws else None for name in values},
        "labels": _by_label(predictions) if marked.labels else {},
        "confusion": _confusion(predictions) if marked.labels else {},
        "statuses": Counter(entry.status for entry in entries),
        "with_probabilities": sum(map(bool, predictions.probabilities)),
        "rounds": rounds,
        "turned_wrong": turned_wrong,
    }
    return Report.model_validate(values | details)


def _by_label(predictions: Predictions) -> dict[str, LabelScore]:
    from sklearn.metrics import precision_recall_fscore_support

    codes = occurring(predictions)
    columns = precision_recall_fscore_support(
        *predictions.codes, labels=codes, zero_division=math.nan
    )
    return {
        predictions.labels[code]: LabelScore(
            precision=None if math.isnan(precision) else precision,
            recall=None if math.isnan(recall) else recall,
            f1=f1,
            support=support,
        )
        for code, precision, recall, f1, support in zip(codes, *columns, strict=True)
    }


def _confusion(predictions: Predictions) -> dict[str, dict[str, int]]:
    """Only the cells that occur, since labels taken as they are may be many."""
    rows: dict[str, Counter[str]] = {label: Counter() for label in predictions.labels}
    for gold, predicted in zip(predictions.gold, predictions.predicted, strict=True):
        rows[gold][NO_VERDICT if predicted is None else predicted] += 1
    return {label: dict(sorted(row.items())) for label, row in rows.items() if row}


def _groups(marked: Marked, by: str) -> dict[str, list[Entry]]:
    system = marked.system
    has_column = any(entry.group is not None for entry in system.entries)
    if not has_column and by not in ("gold", "status"):
        known = suggest(by, {*system.columns, "gold", "status"})
        raise UsageError(f"No item has a value in the column '{by}'. {known}")
    groups: dict[str, list[Entry]] = {}
    for entry in system.entries:
        value = entry.group if has_column else getattr(entry, by)
        groups.setdefault(value or NO_VALUE, []).append(entry)
    if len(groups) > MAX_GROUPS:
        raise UsageError(
            f"The column '{by}' has {len(groups):,} values, over the limit of {MAX_GROUPS:,} "
            "groups. Choose a column with fewer."
        )
    return dict(sorted(groups.items()))


def _remarks(marked: Marked, report: Report) -> list[str]:
    system, remarks = marked.system, []
    if marked.task is None:
        remarks.append("No task fits these labels, so they are taken as they are. See --task.")
    if report.auroc is not None and report.with_probabilities < report.n:
        remarks.append(
            f"AUROC and average precision cover the {report.with_probabilities:,} items "
            "that have probabilities."
        )
    answers = (entry.answer for entry in system.entries)
    if any(a.label is None and len(set((a.probabilities or {}).values())) > 1 for a in answers):
        remarks.append("--forced takes each undecided item's more probable label.")
    if not report.rounds and any(entry.last_round > 1 for entry in system.entries):
        run = system.run.path if system.run else "RUN"
        remarks.append(
            "These debates have several rounds, but no verdict for each. For accuracy by round, "
            f"score a new run: debate judge {run} --set judge_each_round=true -c CONFIG -o NEW_RUN"
        )
    return remarks
