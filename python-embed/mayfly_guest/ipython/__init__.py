"""Has IPython run the cells, if the image has it. Only a sandbox's template preloads this package.

    shell       the shell, which joins the others
    source      keeps IPython's tidying of a cell out of the cell's strings
    outputs     sends values and displays to the host
    pictures    shows plotly's figures, and Pillow's images as they are saved
    rehearsal   warms the shell for the template

It works with IPython 7.17 and later.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

from .. import cell


def _start() -> Callable[[str], None] | None:
    """Return the function that runs a cell. An IPython that does not work leaves the plain cells working."""
    path = sys.path[:]
    sys.path[:] = [folder for folder in path if folder]  # a user's code.py is not IPython's `import code`
    try:
        from .shell import Shell

        return Shell.start().run_for_host
    except Exception as error:
        cell.without_ipython = f"this image's IPython does not start ({type(error).__name__}: {error})"
        return None
    finally:
        sys.path[:] = path


run = _start() if cell.has_ipython else None


def warm() -> None:
    """Rehearse, for the template."""
    if run:
        from .rehearsal import rehearse

        rehearse()
