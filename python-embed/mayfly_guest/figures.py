"""Turns matplotlib's figures into results, each once. It never imports matplotlib itself."""

from __future__ import annotations

import io
import sys
import weakref
from typing import Any

from . import structure

_rendered: weakref.WeakSet[Any] = weakref.WeakSet()


def is_figure(value: object) -> bool:
    """Return whether the value is a whole matplotlib figure."""
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def render(figure: Any) -> dict[str, Any]:
    """Return the figure's representations, and note that it has been seen as it now is."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    bundle = {"image/png": picture.getvalue(), "text/plain": repr(figure)}
    structure.add_chart(bundle, figure)
    figure.stale = False
    _rendered.add(figure)
    return bundle


def show(figure: Any) -> None:
    """Publish the figure, unless it is blank or has not changed since it was last published."""
    is_blank = len(figure.get_children()) == 1  # The one child is its background.
    if "_mayfly" in sys.modules and not is_blank and (figure.stale or figure not in _rendered):
        from . import rich

        rich.publish(render(figure))


def show_open() -> None:
    """Publish and close all of pyplot's figures, in the order of their numbers.

    One that cannot be drawn does not cost the others their turn. The first such exception is raised.
    """
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    if helpers is None or not helpers.Gcf.figs:
        return
    failure = None
    try:
        for _, manager in sorted(helpers.Gcf.figs.items()):
            try:
                show(manager.canvas.figure)
            except Exception as error:
                failure = failure or error
    finally:
        helpers.Gcf.destroy_all()
    if failure:
        raise failure


def warm() -> None:
    """Draw once for the template. That loads the backend, the fonts and the PNG writer."""
    pyplot = sys.modules["matplotlib.pyplot"]
    figure, axes = pyplot.subplots()
    axes.plot([0, 1], label="line")
    axes.set_title("title")
    axes.legend()
    render(figure)
    pyplot.close(figure)
