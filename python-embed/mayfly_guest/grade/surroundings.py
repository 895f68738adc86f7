"""Sets up the surroundings in which a solution and its Python tests run, as the host's traits describe them.

The traits are words:

    main           the tests run as the main module
    program        so does the solution
    imported       both run as a module that a harness has imported
    silent         stdin cannot be read, and output is discarded
    guarded        os.system and its kin are None
    joined         the harness compiles the solution and the test as one text
    list           the test is a JSON list of texts: some setup code, and then one for each test
    given-source   the test defines test_execution, which takes the solution's text and runs it
"""

from __future__ import annotations

import builtins
import contextlib
import linecache
import os
import re
import sys
from types import CodeType, ModuleType
from typing import Any, NoReturn

from . import prelude
from .replies import SOLUTION_FILE, decode
from .suites.members import MODULE_NAME, TEST_PATH
from .suites.plan import Plan

_FOLDER = os.path.dirname(TEST_PATH)
_SOLUTION_PATH = f"{_FOLDER}/solution.py"


class _Importable:
    """Serves as a module, for a namespace that is no module's."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


def enter(traits: bytes, source: bytes, may_guard: bool = True) -> dict[str, Any]:
    """Returns the namespace to run the solution in. pytest needs the functions that the guard takes away."""
    if may_guard and b"guarded" in traits:
        prelude.enter_human_eval(source)
        return {}
    prelude.keep_figures_open()
    if b"main" in traits:
        namespace = prelude.enter_module(prelude.programs["solution"])
        namespace["__file__"] = _SOLUTION_PATH
        if b"program" in traits:
            _become_main()
        return namespace
    prelude.silence()
    if b"imported" not in traits:
        return {}
    namespace = prelude.enter_module(ModuleType("__test__"))
    exec("import os, sys; from os import environ; __file__ = '__test__.py'", namespace)
    return namespace


def _become_main() -> None:
    module = prelude.programs["solution"]
    module.__name__ = "__main__"
    prelude.enter_module(module)


def enter_tests(traits: bytes, namespace: dict[str, Any]) -> None:
    """Turns the solution's namespace into the tests'."""
    if b"main" in traits:  # a test under `if __name__ == "__main__"` must run, or any code would pass
        _become_main()
    if b"imported" not in traits:
        namespace["__file__"] = TEST_PATH


def make_importable(namespace: dict[str, Any]) -> None:
    sys.modules.setdefault("solution", _Importable(namespace))  # type: ignore[arg-type]


def enter_tests_apart(traits: bytes, namespace: dict[str, Any]) -> dict[str, Any]:
    """Returns a namespace for tests that import the solution, so that their names do not replace its own."""
    module = ModuleType("__main__" if b"main" in traits else MODULE_NAME)
    vars(module).update({**namespace, **vars(module)}, __file__=TEST_PATH)
    return prelude.enter_module(module)


def _entry_names(entries: bytes) -> list[list[str]]:
    """`f Solution().g` has the entries [f] and [Solution, g]."""
    return [names for entry in decode(entries).split() if (names := re.findall(r"\w+", entry))]


def run_helpers(helpers: CodeType | None, entries: bytes, namespace: dict[str, Any]) -> None:
    """Runs the prompt for its imports and helpers, and removes its own empty version of each entry point."""
    if helpers:
        exec(helpers, namespace)
        for entry in decode(entries).split():
            namespace.pop(entry.partition("(")[0].partition(".")[0], None)


def _absent(name: str) -> Any:
    def call(*_: object, **__: object) -> NoReturn:
        raise NameError(f"name {name!r} is not defined")

    return call


def name_entry_points(entries: bytes, namespace: dict[str, Any]) -> None:
    """With no answer, lets a test name an entry point, as `check(f)` does. Only a call of it fails."""
    for name, *methods in _entry_names(entries):
        if methods:
            namespace[name] = type(name, (), {method: _absent(method) for method in methods})
        elif not hasattr(builtins, name):
            namespace[name] = _absent(name)


def python_files_among(paths: bytes) -> tuple[str, ...]:
    """Takes the problem's paths, each of which ends in NUL. The image may have other files in that folder."""
    names = os.fsdecode(paths).split("\0") if paths else ()
    return tuple(sorted(f"{_FOLDER}/{name}" for name in names if name.endswith(".py")))


def save_sources(plan: Plan, source: bytes | None) -> None:
    """Gives the test and the solution files, unless the problem has its own of those names."""
    texts = {TEST_PATH: b"\n".join(text for _, text, _ in plan.steps), _SOLUTION_PATH: source}
    for path, text in texts.items():
        if text is not None:
            with contextlib.suppress(FileExistsError), open(path, "xb") as file:
                file.write(text)
    if source is not None:  # for inspect.getsource
        linecache.cache[SOLUTION_FILE] = (len(source), None, decode(source).splitlines(True), SOLUTION_FILE)
