"""Learning curves as a picture."""

from pathlib import Path

from debate.errors import UsageError, needs_extra


def plot_curves(curves: list[dict[str, float]], file: Path) -> None:
    if not curves:
        raise UsageError("This training had no epochs, so there is no curve to draw.")
    with needs_extra("plot"):
        from matplotlib.figure import Figure
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs = [point["epoch"] for point in curves]
    for name in [name for name in curves[0] if name != "epoch"]:
        axes = losses if name.endswith("loss") else scores
        axes.plot(epochs, [point[name] for point in curves], "o-", label=name.replace("_", " "))
    for axes, title in ((losses, "Loss"), (scores, "Validation scores")):
        axes.set(title=title, xlabel="Epoch", xticks=epochs)
        axes.legend()
    try:
        figure.savefig(file, dpi=150)
    except (OSError, ValueError) as error:
        raise UsageError(f"The plot {file} can't be written: {error}.") from error
