"""What `compare` and `sweep` return."""

import io
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from pydantic import BaseModel

from debate.errors import StorageError, UsageError, needs_extra, suggest
from debate.evaluation.defaults import FORMATS
from debate.evaluation.metrics.bootstrap import Interval
from debate.evaluation.tables import (
    Block,
    Shown,
    Table,
    number,
    one_line,
    render,
    title,
    with_interval,
)
from debate.store.export import write_rows
from debate.util.text import printable


class Standing(BaseModel):
    """One run's quality, and what it took for a finished item. What is unknown is None."""

    name: str
    path: str
    variant: str | None = None
    seed: int | None = None
    scores: dict[str, float | None]
    intervals: dict[str, Interval | None]
    calls: float | None
    tokens: float | None
    cost: float | None
    """US dollars. Cached calls count at full price."""
    seconds: float | None
    """Time in the backend."""
    complete: bool
    """Whether every item is decided or undecided."""


class Difference(BaseModel):
    """One run less another, on the same items."""

    run: str
    against: str
    scores: dict[str, float | None]
    intervals: dict[str, Interval | None]
    wins: int
    """Items that only `run` got right."""
    losses: int
    p: float
    """McNemar's exact test, which is about accuracy."""
    p_holm: float


class SeedSummary(BaseModel):
    """One variant of a sweep, over its seeds."""

    variant: str
    seeds: int
    mean: dict[str, float]
    deviation: dict[str, float]
    p: dict[str, float] = {}
    """Welch's t-test against the first variant, after Holm's correction over the variants."""


class Comparison(Shown):
    """Several runs over the same items. Intervals are 95%, from a paired bootstrap."""

    n: int
    forced: bool
    quality: str
    """The metric that a plot shows by default."""
    runs: list[Standing]
    differences: list[Difference]
    over_seeds: list[SeedSummary]
    notes: list[str]

    def table(self, format: str = "text") -> str:
        """The results as text, markdown, csv or latex."""

        return comparison_text(self, format)

    def plot(self, file: str | Path, metric: str | None = None) -> None:
        """Draw quality against cost, or against tokens where cost is zero or unknown."""

        plot(self, Path(file), metric or self.quality)

    def _blocks(self) -> Iterator[Block]:

        yield from comparison_blocks(self)
        yield "\n".join(self.notes)


SIGNIFICANCE = 0.05
UNKNOWN = "unknown"
# The others would make the table too wide. CSV and JSON have them all.
_LEFT_OUT = ("average_precision", "accuracy_decided", "coverage")


def comparison_text(comparison: Comparison, format: str) -> str:
    if format not in FORMATS:
        raise UsageError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
    return _csv(comparison) if format == "csv" else render(comparison_blocks(comparison), format)


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    runs = comparison.runs
    metrics = [
        name
        for name in runs[0].scores
        if name not in _LEFT_OUT and any(run.scores[name] is not None for run in runs)
    ]
    headers = ["Run", *map(title, metrics), "Coverage", "Tokens", "USD", "Seconds"]
    yield Table(headers, ([run.name, *_scores(run, metrics, ".3f"), *_costs(run)] for run in runs))
    if comparison.differences:
        headers = ["Difference", *map(title, metrics), "Wins", "Losses", "p", "p (Holm)"]
        yield Table(headers, (_difference(each, metrics) for each in comparison.differences))
    if comparison.over_seeds:
        quality = comparison.quality
        tested = f"p ({title(quality)}, Welch)"
        yield Table(
            ["Variant", "Seeds", *(f"{title(name)} (SD)" for name in metrics), tested],
            [
                [each.variant, each.seeds]
                + [
                    f"{each.mean[m]:.3f} ({each.deviation[m]:.3f})" if m in each.mean else "-"
                    for m in metrics
                ]
                + [_p_value(each.p[quality]) if quality in each.p else "-"]
                for each in comparison.over_seeds
            ],
        )
    yield _caption(comparison)


def _scores(row: Standing | Difference, metrics: list[str], spec: str) -> list[str]:
    return [with_interval(row.scores[name], row.intervals[name], spec) for name in metrics]


def _costs(run: Standing) -> list[str]:
    amounts = ((run.tokens, ",.0f"), (run.cost, ".6f" if run.cost else ".0f"), (run.seconds, ".2f"))
    shown = (UNKNOWN if amount is None else number(amount, spec) for amount, spec in amounts)
    return [number(run.scores["coverage"], ".3f"), *shown]


def _difference(each: Difference, metrics: list[str]) -> list[object]:
    p_values = map(_p_value, (each.p, each.p_holm))
    name = f"{each.run} vs {each.against}"
    return [name, *_scores(each, metrics, "+.3f"), each.wins, each.losses, *p_values]


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _caption(comparison: Comparison) -> str:
    forced = ", each undecided one taking its more probable label" * comparison.forced
    sentences = [
        f"{comparison.n:,} items{forced}. Intervals are 95%.",
        "Tokens, USD and seconds are for one item.",
    ]
    if comparison.differences:
        found = [
            f"{d.run} is {'better' if d.wins > d.losses else 'worse'} than {d.against}"
            for d in comparison.differences
            if d.p_holm < SIGNIFICANCE
        ]
        outcome = "; ".join(found) or "no difference is significant"
        sentences.append(
            f"In accuracy, by McNemar's test at 5% after Holm's correction: {outcome}."
        )
    return "\n".join(sentences)


def _csv(comparison: Comparison) -> str:
    """A row for each run, repeated for each run that it is set against."""
    rows = []
    for run in comparison.runs:
        row: dict[str, object] = {"run": run.name, "variant": run.variant, "seed": run.seed}
        row |= {"n": comparison.n} | _flat(run, "")
        row |= run.model_dump(include={"calls", "tokens", "cost", "seconds"})
        tests = [
            {"against": each.against}
            | _flat(each, "_difference")
            | each.model_dump(include={"wins", "losses", "p", "p_holm"})
            for each in comparison.differences
            if each.run == run.name
        ]
        rows += [row | test for test in tests or [{}]]
    write_rows(rows, text := io.StringIO(), "csv")
    return printable(text.getvalue()).rstrip("\n")


def _flat(row: Standing | Difference, suffix: str) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in row.scores.items():
        low, high = row.intervals[name] or (None, None)
        cells |= {name + suffix: value, f"{name}{suffix}_low": low, f"{name}{suffix}_high": high}
    return cells


SUFFIXES = (".png", ".svg", ".pdf")
AXES = {
    "cost": "US dollars an item",
    "tokens": "Tokens an item",
    "calls": "Model calls an item",
}
MARKERS = "osD^vPX<>"


def check_plot_file(file: Path) -> None:
    """Refuse now what would otherwise fail after a long sweep."""
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"A plot's name must end in one of: {', '.join(SUFFIXES)}.")
    with needs_extra("plot"):
        import matplotlib  # noqa: F401


def plot(comparison: Comparison, file: Path, metric: str) -> None:
    check_plot_file(file)
    from matplotlib.figure import Figure

    runs = comparison.runs
    defined = [name for name in runs[0].scores if all(r.scores[name] is not None for r in runs)]
    if metric not in defined:
        raise UsageError(f"Not every run has a score for '{metric}'. {suggest(metric, defined)}")
    unit = cost_unit(comparison)
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    # The seeds of one variant share a style and an entry in the legend.
    names = list(dict.fromkeys(run.variant or run.name for run in runs))
    handles = []
    for place, (name, marker) in enumerate(zip(names, cycle(MARKERS))):
        colour = f"C{place % 10}"
        for run in (run for run in runs if (run.variant or run.name) == name):
            x, y = getattr(run, unit) if unit else place, run.scores[metric] or 0
            [point] = axes.plot(x, y, marker, color=colour, markersize=8)
            if ends := run.intervals[metric]:
                axes.plot([x, x], ends, "_-", color=colour, markersize=9, linewidth=1.2)
        handles.append(point)
    legend = figure.legend(handles, list(map(one_line, names)), loc="outside right upper")
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    if unit:
        axes.set_xlabel(AXES[unit])
        axes.set_xlim(0, 1.08 * max(getattr(run, unit) for run in runs))
    else:
        axes.set(xlabel="Cost is unknown", xticks=[], xlim=(-1, len(names)))
    axes.set_ylabel(title(metric))
    forced = ", forced choice" * comparison.forced
    axes.set_title(f"{comparison.n:,} items{forced}, with 95% intervals", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, dpi=150)
    except OSError as error:
        raise StorageError(f"{file} can't be written: {error.strerror}.") from error


def cost_unit(comparison: Comparison) -> str | None:
    """The first measure of cost that every run knows, and that is not zero for them all."""
    for unit in AXES:
        amounts = [getattr(run, unit) for run in comparison.runs]
        if None not in amounts and any(amounts):
            return unit
    return None
