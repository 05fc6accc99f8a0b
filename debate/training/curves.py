"""Learning curves as a picture."""

from pathlib import Path

from debate.errors import UsageError, needs_extra


def plot_curves(curves: list[dict[str, float]], file: Path) -> None:
    if not curves:
        raise UsageError("This checkpoint holds no learning curve. Train it again to draw one.")
    with needs_extra("plot"):
        from matplotlib.figure import Figure
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    axis = "labels" if "labels" in curves[0] else "epoch"
    steps = [point[axis] for point in curves]
    for name in [name for name in curves[0] if name != axis]:
        axes = losses if name.endswith("loss") else scores
        axes.plot(steps, [point[name] for point in curves], "o-", label=name.replace("_", " "))
    for axes, title in ((losses, "Loss"), (scores, "Validation scores")):
        axes.set(title=title, xlabel=axis.capitalize(), xticks=steps)
        axes.legend()
    try:
        figure.savefig(file, dpi=150)
    except (OSError, ValueError) as error:
        raise UsageError(f"The plot {file} can't be written: {error}.") from error
