"""Draws the figures: every ratio with its target, and the spread of each figure that has many samples."""

from pathlib import Path

from matplotlib.figure import Figure as Picture

from .figure import Figure

OURS, THEIRS, MISSED = "#1f6fb2", "#8a8a8a", "#c8442b"
MANY_SAMPLES = 30


def _draw_ratios(figures: list[Figure], path: Path) -> None:
    picture = Picture(figsize=(11, 1.2 + 0.3 * len(figures)), layout="constrained")
    axes = picture.subplots()
    for row, figure in enumerate(figures):
        record = figure.record()
        color = MISSED if record["met"] is False else OURS
        axes.plot([1, record["score"]], [row, row], color=color, marker="o", markevery=[1])
        if figure.target is not None:
            axes.plot(figure.target, row, "kd", markersize=5, zorder=3)
    labels = [f"{figure.key} / {figure.baseline.replace('`', '')}" for figure in figures]
    axes.set_yticks(range(len(figures)), labels)
    axes.invert_yaxis()
    axes.axvline(1, color=THEIRS)
    axes.set(
        xscale="log", xlabel="median, as a ratio to the baseline's (a diamond is the target; red missed it)"
    )
    picture.savefig(path)


def _draw_spreads(figures: list[Figure], path: Path) -> None:
    rows = -(-len(figures) // 3)
    picture = Picture(figsize=(12, 2.6 * rows), layout="constrained")
    for number, figure in enumerate(figures, 1):
        axes = picture.add_subplot(rows, 3, number)
        axes.ecdf(figure.samples, color=OURS, label="Mayfly")
        axes.ecdf(figure.baseline_samples, color=THEIRS, label=figure.baseline.replace("`", ""))
        axes.set(title=figure.key, xscale="log", xlabel=figure.unit, ylabel="share of samples")
        axes.tick_params(which="minor", labelbottom=False)
        axes.legend(fontsize="small", loc="lower right")
    picture.savefig(path)


def draw(figures: list[Figure], folder: Path) -> None:
    """Write ratios.png and spreads.png, or remove one that would be empty."""
    compared = [figure for figure in figures if figure.baseline]
    sampled = [figure for figure in compared if len(figure.samples) >= MANY_SAMPLES]
    for name, drawer, shown in (("ratios", _draw_ratios, compared), ("spreads", _draw_spreads, sampled)):
        path = folder / f"{name}.png"
        path.unlink(missing_ok=True)
        if shown:
            drawer(shown, path)
