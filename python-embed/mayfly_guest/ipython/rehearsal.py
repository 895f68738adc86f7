"""Runs cells before the template is taken, so that a sandbox's first ones import and compile nothing."""

from __future__ import annotations

import contextlib
import importlib
import linecache
import sys

from .. import cell, failure, warm
from .shell import Shell

_OPTIONS = b'{"extra_bytes": 65536}'
_USUAL = (
    "kept = 1 + 1; print(kept)",
    "kept",
    "import os\nfor each in 'ab':\n    kept += 1\n[kept, {'a': 0.5}]",
)
_RARE = (
    "  x = 1\n  1 / 0",
    "def (",
    "import json\njson.loads('')",
    "!true",
    "%time pass",
    "display('a')",
    "len?",
)


def _run(code: str) -> None:
    try:
        cell.handle([b"cell", code.encode(), _OPTIONS])
    except Exception as error:
        failure.describe(error)
    cell.clean_up()


def rehearse() -> None:
    """The host ignores what the cells print and send. Afterwards the shell is as new."""
    shell, main = Shell.instance(), sys.modules["__main__"]
    if "matplotlib.pyplot" in sys.modules:
        with contextlib.suppress(ImportError):
            importlib.import_module("e2b_charts")
            importlib.import_module("mayfly_guest.charts")
    for code in _RARE + _USUAL * warm.REHEARSALS:
        _run(code)

    shell.reset()
    history = shell.history_manager
    history.db_input_cache.clear()
    history._i00 = history._i = history._ii = history._iii = ""
    shell.displayhook._ = shell.displayhook.__ = shell.displayhook.___ = ""
    shell.user_ns.update(__doc__=None, __package__=None, __loader__=None, __spec__=None)
    shell.push({"_": "", "__": "", "___": ""}, interactive=False)
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    linecache.clearcache()
    shell._is_main = False
    sys.modules["__main__"] = main
