"""Warms the interpreter for the template, so that jobs find their modules loaded and their caches full."""

import sys

# These are loaded before any script is, so they are the only modules that a job's own file cannot shadow.
STARTUP_MODULES = frozenset([*sys.modules, *sys.builtin_module_names])

COMMON_MODULES = """
    array ast base64 bisect cmath collections collections.abc contextlib copy csv dataclasses datetime decimal
    encodings.ascii encodings.latin_1 encodings.utf_8_sig enum fractions functools heapq io itertools json
    linecache math numbers operator pathlib pprint queue random re signal statistics string struct textwrap
    threading time tokenize traceback types typing unicodedata unittest warnings weakref atexit gc _pylong
    mayfly_guest.cell mayfly_guest.environment mayfly_guest.failure mayfly_guest.figures mayfly_guest.grade
    mayfly_guest.rich
"""

# CPython specialises an instruction once it has run a few times.
REHEARSALS = 12


def rehearse() -> None:
    """Do what short jobs do, with stdout and stderr leading nowhere."""
    import linecache
    import os

    from . import failure, versions

    path = os.path.join(os.path.dirname(__file__), "warm_sample.py")
    with open(path, encoding="utf-8") as file:
        source = file.read()
    kept = {fd: os.dup(fd) for fd in (1, 2)}
    with open(os.devnull, "wb") as nowhere:
        for fd in kept:
            os.dup2(nowhere.fileno(), fd)
    try:
        for _ in range(REHEARSALS):
            code = versions.compile_as_is(source, "<string>")
            versions.remember_command(code, source)
            try:
                exec(code, {"__name__": __name__})
            except AssertionError as error:
                print(failure.describe(error)[2], file=sys.stderr)
    finally:
        for fd, copy in kept.items():
            os.dup2(copy, fd)
            os.close(copy)
    getattr(linecache, "_interactive_cache", {}).clear()
    linecache.clearcache()


def warm_up(extra_modules: "list[str]") -> "tuple[frozenset[str], list[object], bool]":
    """Import the common modules and the image's own, and rehearse a job.

    Returns the names of the loaded modules that a job's file could shadow, the Random objects that each job
    must reseed, and whether each job must also call entropy.reseed_preloaded.
    """
    import contextlib
    import gc
    import importlib

    from . import entropy

    with entropy.watching():
        for name in COMMON_MODULES.split():
            with contextlib.suppress(ModuleNotFoundError):  # Debian's python3-minimal lacks even json
                importlib.import_module(name)
        for name in extra_modules:
            importlib.import_module(name)
        if warm_grader := getattr(sys.modules.get("mayfly_guest.grade"), "warm", None):
            warm_grader()
        if ipython := sys.modules.get("mayfly_guest.ipython"):
            ipython.warm()
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["mayfly_guest.figures"].warm()
        with contextlib.suppress(ModuleNotFoundError):
            rehearse()
    gc.collect()
    preloaded = frozenset(name for name in sys.modules if "." not in name) - STARTUP_MODULES
    return preloaded, entropy.unseeded_twisters(), entropy.find_other_generators()
