"""Gives matplotlib the backend that turns figures into results, unless MPLBACKEND names another.

The C runner sets that variable. Here a child process would inherit it, and could not import the backend.
"""

import os
import sys

_BACKEND = "module://mayfly_guest.matplotlib_backend"


class BackendChooser:
    """A finder that finds nothing. matplotlib has been imported by the time that pyplot is looked for."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name != "matplotlib.pyplot" or os.environ.get("MPLBACKEND"):
            return
        settings = getattr(sys.modules.get("matplotlib"), "rcParams", None)
        # Until code or a file chooses a backend, the setting holds an object that stands for "any".
        if isinstance(settings, dict) and not isinstance(dict.get(settings, "backend"), str):
            settings["backend"] = _BACKEND
