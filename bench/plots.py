"""Draws the figures: ratios with their targets, and the spread of each figure that has many samples."""

from pathlib import Path

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Picture
from matplotlib.ticker import LogLocator

from .figure import Figure
from .report import Record

OURS, THEIRS, MISSED = "#1f6fb2", "#8a8a8a", "#c8442b"
RIVAL_MARKS = {"bubblewrap": ("x", THEIRS), "gVisor": ("+", "#b07a00")}
MANY_SAMPLES = 30
ROW_INCHES = 0.23


def _plot_ratios(axes: Axes, records: list[Record], title: str) -> None:
    """Give each figure a row. A rate is turned over, so that further left is always better."""
    labels = []
    for row, record in enumerate(records):
        power = -1 if record["higher_is_better"] else 1
        score, is_missed = record["score"] ** power, record["met"] is False
        color, label = (MISSED, "Mayfly, short of its target") if is_missed else (OURS, "Mayfly")
        axes.plot([1, score], [row, row], color=color, linewidth=1)
        axes.plot(score, row, "o", color=color, label=label, zorder=3)
        if record["target"] is not None:
            axes.plot(record["target"] ** power, row, "k|", markersize=11, label="target", zorder=4)
        for name, rival in record["rivals"].items():
            mark, color = RIVAL_MARKS[name]
            axes.plot(rival, row, mark, color=color, label=name)
        labels.append(record["title"].replace("`", ""))
    axes.set_yticks(range(len(records)), labels)
    axes.axvline(1, color=THEIRS, linewidth=1)
    axes.set(title=title, xscale="log", ylim=(len(records) - 0.3, -0.7))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g} ×")
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid(color="#eeeeee")


def _draw_panels(panels: dict[str, list[Record]], path: Path) -> None:
    heights = [len(records) + 3 for records in panels.values()]
    # Text stays text and nothing varies, so an SVG is small, and the same for the same figures.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mayfly", "font.size": 9}):
        picture = Picture(figsize=(10, 0.8 + ROW_INCHES * sum(heights)), layout="constrained")
        column = picture.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        marks: dict[str, Artist] = {}
        for axes, (title, records) in zip(column, panels.items(), strict=True):
            _plot_ratios(axes, records, title)
            marks |= {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
        column[-1].set_xlabel("cost, as a ratio to the baseline's: further left is better")
        picture.legend(marks.values(), marks, loc="outside upper right", ncols=len(marks))
        picture.savefig(path, metadata={"Date": None})


def _draw_ratios(figures: list[Figure], path: Path) -> None:
    _draw_panels({"Every ratio": [figure.record() for figure in figures]}, path)


def draw_summary(records: list[Record], path: Path) -> None:
    """Draw the ratios that have a target, and below them those of the Linux workloads."""
    held = [record for record in records if record["baseline"] and record["target"] is not None]
    workloads = [record for record in records if record["key"].startswith("linux-")]
    workloads.sort(key=lambda record: record["score"])
    panels = {"Figures with a target": held, "Linux workloads, beside the host": workloads}
    _draw_panels({title: shown for title, shown in panels.items() if shown}, path)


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
