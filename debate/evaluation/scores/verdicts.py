"""Scoring verdicts against gold labels."""

import math
from collections import Counter
from typing import Any

import numpy as np

from debate.components.registry import build, registered
from debate.errors import UsageError
from debate.evaluation.defaults import METRICS
from debate.evaluation.metrics.base import Metric, Predictions
from debate.evaluation.metrics.bootstrap import interval, resample
from debate.evaluation.metrics.labels import tallies
from debate.evaluation.scores.result import NO_VERDICT, LabelScore, Report
from debate.evaluation.scores.rounds import score_rounds
from debate.evaluation.systems.entries import Entry
from debate.evaluation.systems.marks import Marked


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


def verdict_scores(marked: Marked, entries: list[Entry], seed: int) -> dict[str, Any]:
    predictions = marked.predictions(entries)
    values, draws = measure(load_metrics(), predictions, seed)
    rounds, turned_wrong = score_rounds(entries)
    return values | {
        "n": len(entries),
        "intervals": {name: interval(draws[name]) if name in draws else None for name in values},
        "labels": _by_label(predictions) if marked.labels else {},
        "confusion": _confusion(predictions) if marked.labels else {},
        "statuses": Counter(entry.status for entry in entries),
        "declined": Counter(side for entry in entries for side in entry.declined),
        "with_probabilities": sum(map(bool, predictions.probabilities)),
        "rounds": rounds,
        "turned_wrong": turned_wrong,
    }


def _by_label(predictions: Predictions) -> dict[str, LabelScore]:
    counts = (each[0] for each in tallies(predictions, np.ones((1, len(predictions)))))
    return {
        label: LabelScore(
            precision=right / predicted if predicted else None,
            recall=right / gold if gold else None,
            f1=2 * right / (gold + predicted),
            support=gold,
        )
        for label, right, gold, predicted in zip(predictions.labels, *counts, strict=True)
        if gold or predicted
    }


def _confusion(predictions: Predictions) -> dict[str, dict[str, int]]:
    """Only the cells that occur, since labels taken as they are may be many."""
    rows: dict[str, Counter[str]] = {label: Counter() for label in predictions.labels}
    for gold, predicted in zip(predictions.gold, predictions.predicted, strict=True):
        rows[gold][NO_VERDICT if predicted is None else predicted] += 1
    return {label: dict(sorted(row.items())) for label, row in rows.items() if row}


def verdict_remarks(marked: Marked, report: Report) -> list[str]:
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
