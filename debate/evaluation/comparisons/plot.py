"""A comparison as a plot of quality against cost."""

from itertools import cycle
from pathlib import Path

from debate.errors import StorageError, UsageError, needs_extra, suggest
from debate.evaluation.comparisons.standings import COST_UNITS, Standings, cost_unit
from debate.evaluation.tables import one_line, title

SUFFIXES = (".png", ".svg", ".pdf")
MARKERS = "osD^vPX<>"


def check_plot_file(file: Path) -> None:
    """Refuse now what would otherwise fail after a long sweep."""
    if file.suffix.lower() not in SUFFIXES:
        raise UsageError(f"A plot's name must end in one of: {', '.join(SUFFIXES)}.")
    with needs_extra("plot"):
        import matplotlib  # noqa: F401


def plot(comparison: Standings, file: Path, metric: str) -> None:
    check_plot_file(file)
    from matplotlib.figure import Figure

    runs = comparison.runs
    defined = [name for name in runs[0].scores if all(r.scores[name] is not None for r in runs)]
    if metric not in defined:
        raise UsageError(f"Not every run has a score for '{metric}'. {suggest(metric, defined)}")
    unit = cost_unit(runs)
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
        axes.set_xlabel(f"{COST_UNITS[unit]} an item")
        axes.set_xlim(0, 1.08 * max(getattr(run, unit) for run in runs))
    else:
        axes.set(xlabel="Cost is unknown", xticks=[], xlim=(-1, len(names)))
    axes.set_ylabel(title(metric))
    forced = ", forced choice" if comparison.forced else ""
    axes.set_title(f"{comparison.n:,} items{forced}, with 95% intervals", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, dpi=150)
    except OSError as error:
        raise StorageError(f"{file} can't be written: {error.strerror}.") from error
