"""The parts of an IPython shell that send values and displays to the host."""

from __future__ import annotations

from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.formatters import DisplayFormatter

from .. import figures, rich, structure


class Formatter(DisplayFormatter):  # type: ignore[misc]
    """Adds figures, and what structure.py finds."""

    def format(self, obj: object, include: Any = None, exclude: Any = None) -> tuple[rich.Bundle, Any]:
        """Return the representations and their metadata. An object that displays itself has none."""
        if figures.is_figure(obj):
            return figures.render(obj), {}
        bundle, metadata = super().format(obj, include, exclude)
        if bundle and not include:
            structure.add(bundle, obj)
        return bundle, metadata


class MainResult(DisplayHook):  # type: ignore[misc]
    """Sends the value of a cell's last expression."""

    def write_output_prompt(self) -> None:
        """Write no `Out[1]:`."""

    def write_format_data(self, format_dict: rich.Bundle, md_dict: object = None) -> None:
        """Send the result."""
        rich.publish(format_dict, is_main=True)

    def log_output(self, format_dict: rich.Bundle) -> None:
        """Keep no copy of the result's pictures."""


class Displays(DisplayPublisher):  # type: ignore[misc]
    """Sends what `display` is given. A result cannot be taken back, so an update is one more result."""

    def publish(self, data: rich.Bundle, *others: object, **options: object) -> None:
        """Send the result."""
        rich.publish(data)

    def clear_output(self, wait: bool = False) -> None:
        """Do nothing."""
