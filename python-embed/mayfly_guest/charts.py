"""Puts right what e2b_charts makes of a figure.

That package takes bars of one height for horizontal ones, and so gives their thickness as their value. It
also pairs the bars with the axis's labels in order, wherever they stand, and drops those that are left over.
It gives a 3D plot's points as they lie on the picture, and takes a level line of two points for the grid's.
"""

from __future__ import annotations

import re
from typing import Any

from matplotlib import category, dates, ticker


def _labels(axis: Any, middles: list[float]) -> list[str]:
    """A bar is named by its tick, and otherwise by its position. In a group it stands beside its tick."""
    locator = axis.get_major_locator()
    if isinstance(locator, dates.DateLocator):
        return [dates.num2date(middle).isoformat() for middle in middles]
    places = axis.get_majorticklocs()  # an axis that is shared may draw no labels
    ticks = list(zip(places, axis.get_major_formatter().format_ticks(places)))

    def find_tick(middle: float) -> tuple[float, str] | None:
        near = sorted(ticks, key=lambda tick: abs(tick[0] - middle))[:2]
        distances = {f"{abs(tick[0] - middle):.9g}" for tick in near}
        return near[0] if near and len(distances) == len(near) else None

    if isinstance(locator, (ticker.FixedLocator, category.StrCategoryLocator)):
        found = [tick for tick in map(find_tick, middles) if tick]
        if len(set(found)) == len(middles):
            return [text for _, text in found]
        named = {f"{place:.12g}": text for place, text in ticks if text}
    else:
        named = {}
    return [named.get(place, place) for place in (f"{middle:.12g}" for middle in middles)]


def _read_bars(chart: dict[str, Any], axes: Any) -> None:
    bars, is_across = [], False
    for group in axes.containers:
        is_across = group.orientation == "horizontal"
        if is_across:
            labels = _labels(axes.yaxis, [bar.get_y() + bar.get_height() / 2 for bar in group])
        else:
            labels = _labels(axes.xaxis, [bar.get_x() + bar.get_width() / 2 for bar in group])
        name = re.sub("^_container", "Group ", group.get_label())
        for label, bar in zip(labels, group):
            value = bar.get_width() if is_across else bar.get_height()
            bars.append({"label": label, "group": name, "value": float(value)})
    chart["elements"] = bars
    # As on E2B, x is the axis of the labels, whichever way the bars lie.
    if chart["x_label"] != ((axes.get_ylabel() if is_across else axes.get_xlabel()) or None):
        for kind in ("label", "unit"):
            chart[f"x_{kind}"], chart[f"y_{kind}"] = chart[f"y_{kind}"], chart[f"x_{kind}"]


def correct(chart: dict[str, Any], figure: Any) -> bool:
    """Put right what e2b_charts gave for the figure, and return whether that could be done."""
    for part, axes in zip(chart["elements"] if chart["type"] == "superchart" else [chart], figure.axes):
        lines = sum(line.get_transform() is axes.transData for line in axes.lines)
        if axes.name == "3d" or (part["type"] == "line" and len(part["elements"]) < lines):
            return False
        if part["type"] == "bar":
            _read_bars(part, axes)
    return True
