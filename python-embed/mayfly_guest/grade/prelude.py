"""The surroundings that each harness gives a sample, built at import so that a job only enters them."""

from __future__ import annotations

import builtins
import importlib
import io
import os
import shutil
import subprocess
import sys
from types import ModuleType
from typing import Any, NoReturn

from .. import figures

# LiveCodeBench and verl import everything from these, in this order, and then the modules themselves.
_STARRED = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random", "statistics"),
    *("itertools", "functools", "operator", "io", "sys", "json", "typing"),
)
_FROM_APPS = ("time", "fractions")
_RECURSION_LIMIT = 600_000


class _LazyNumpy:
    """APPS gives every sample `np`. Few use it, and not every image has it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("numpy"), name)


def _contest_module(name: str) -> ModuleType:
    module = ModuleType(name)
    namespace = vars(module)
    for starred in _STARRED:
        exec(f"from {starred} import *", namespace)
    # The harnesses import the builtins last, so that pow and open are not those of math and io.
    for builtin in dir(builtins):
        if not builtin.startswith("__"):
            namespace.pop(builtin, None)
    for imported in _STARRED + _FROM_APPS:
        namespace[imported] = importlib.import_module(imported)
    namespace["np"] = _LazyNumpy()
    return module


CALLED_MODULE = _contest_module("solution")
# The modules of the samples that end as programs do: one for stdin's tests, and one for tests in Python.
programs: dict[str, ModuleType] = {}
# Keeps the module that enter_module replaces, such as the runner's __main__, since freeing it takes time.
_replaced: list[ModuleType | None] = [None]


def make_programs() -> None:
    """A runner that leaves finalizers to Python's shutdown calls this again once it has frozen the rest."""
    programs.update(contest=_contest_module("__main__"), solution=ModuleType("solution"))


def release_programs() -> None:
    """That runner calls this at the end, so that the shutdown finalizes a program's objects."""
    programs.clear()
    _replaced[0] = None


make_programs()


def enter_module(module: ModuleType) -> dict[str, Any]:
    _replaced[0] = sys.modules.get(module.__name__)
    sys.modules[module.__name__] = module
    return module.__dict__


def enter_contest(module: ModuleType) -> dict[str, Any]:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    if hasattr(sys, "set_int_max_str_digits"):  # a Python from before 2022 has no cap
        sys.set_int_max_str_digits(0)
    return enter_module(module)


class _Discard(io.TextIOBase):
    """Takes any output, and refuses to be read."""

    write = staticmethod(str.__len__)

    def read(self, *_: object) -> NoReturn:
        raise OSError

    readline = readlines = read


_DISCARD = _Discard()


def silence() -> None:
    sys.stdin = sys.stdout = sys.stderr = _DISCARD


_SHOW_NOTHING = dict.fromkeys(("show", "show_open"), lambda *_: None)


def keep_figures_open() -> None:
    """Tests look at a figure after pyplot.show, which in the harnesses does nothing."""
    vars(figures).update(_SHOW_NOTHING)


# human-eval and EvalPlus set these to None to protect their host. A VM needs no such protection, but a sample
# that uses one must fail here as it does there.
_DISABLED_IN_OS = (
    *("chdir", "chmod", "chown", "chroot", "fchdir", "fchmod", "fchown", "fork", "forkpty", "getcwd", "kill"),
    *("killpg", "lchown", "putenv", "remove", "removedirs", "rename", "renames", "replace", "rmdir"),
    *("setuid", "system", "truncate", "unlink"),
)
_DISABLED: list[tuple[dict[str, Any], dict[str, None]]] = [
    (vars(os), dict.fromkeys(_DISABLED_IN_OS)),
    (vars(builtins), dict.fromkeys(("exit", "quit", "help"))),
    (vars(shutil), dict.fromkeys(("rmtree", "move", "chown"))),
    (vars(subprocess), {"Popen": None}),
    (sys.modules, dict.fromkeys(("ipdb", "joblib", "resource", "psutil", "tkinter"))),
]


def enter_human_eval(source: bytes) -> None:
    silence()
    # The harnesses import NumPy before they disable anything, and its import needs some of those functions.
    if b"numpy" in source:
        try:
            importlib.import_module("numpy")
        except ImportError:
            sys.modules.pop("numpy", None)
    for namespace, names in _DISABLED:
        namespace.update(names)
