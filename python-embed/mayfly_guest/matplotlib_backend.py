"""The backend that MPLBACKEND names in a guest: Agg, where showing a figure makes it one of the results."""

from typing import Any

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from . import figures


class FigureManager(FigureManagerBase):  # type: ignore[misc]
    """Stands in for a window."""

    def show(self) -> None:
        """Serve Figure.show."""
        figures.show(self.canvas.figure)

    @classmethod
    def pyplot_show(cls, *, block: Any = None) -> None:
        """Serve pyplot.show, after which the figures are closed, as their windows would have been."""
        figures.show_open()


class FigureCanvas(FigureCanvasAgg):  # type: ignore[misc]
    """The class that matplotlib looks for in a backend."""

    manager_class = FigureManager


show = FigureManager.pyplot_show  # matplotlib looked for this before version 3.6
