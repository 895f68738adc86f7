"""Decides which of the solution's names a test sees, and makes `solution` importable.

An entry point is always the solution's. Any other name is taken only if the test mentions it, and neither the
problem nor the builtins define it. One that the test defines is simply bound again when the test runs.
lookalikes.py decides the names that the solution shares with a builtin or a library.
"""

from __future__ import annotations

import builtins
import os
import re
import sys
from types import CodeType, ModuleType
from typing import Any, NoReturn

from ..backports import STANDARD_MODULES, zip_equal
from ..replies import TEST_FILE, NotPlainError, decode, explainers, fail
from . import handles, hints, library, lookalikes, shared_input
from .test_side import TestSide

# A name that the solution imported from one of these is imported anew for the test.
MEMBER_MODULES = (
    *("math", "cmath", "collections", "collections.abc", "typing", "itertools", "functools", "operator"),
    *("heapq", "bisect", "string", "re", "datetime", "decimal", "fractions", "random", "statistics", "copy"),
    *("json", "io", "pathlib", "dataclasses", "enum", "queue", "time", "numpy", "pandas", "sortedcontainers"),
)
_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "ET": "xml.etree.ElementTree"}
_MODULE_NAMES = STANDARD_MODULES | {"pytest", "numpy", "pandas", "scipy", "sympy", "mock", *_ALIASES}

_find_words = re.compile(r"[^\W\d]\w*").findall
_is_class_name = re.compile(r"[A-Z][A-Za-z0-9]*").fullmatch
_ABSENT = object()


def roots_of(entries: bytes) -> list[str]:
    """The root of the entry point `Solution().f` is `Solution`."""
    return [word for entry in decode(entries).split() for word in _find_words(entry)[:1]]


def _import(name: str, module: str) -> Any:
    """Returns the test's own copy of a module that the solution has imported as `name`."""
    if name in _MODULE_NAMES and module.rpartition(".")[2] != name:
        module = _ALIASES.get(name, name)
    if module.partition(".")[0] in ("solution", "mayfly_guest") or "._" in f".{module}":
        return _ABSENT
    try:
        return library.import_module(module)
    except ImportError:
        return _ABSENT


def _believe(side: TestSide, name: str, how: str, value: Any, is_entry: bool) -> Any:
    if how != "value" and type(value) is not str:
        return _ABSENT
    if how == "module":
        return _import(name, value)
    if how == "member":
        if is_entry or value not in MEMBER_MODULES or name.startswith("_"):
            return side.ask("value", name)
        return getattr(library.import_module(value), name, _ABSENT)
    if name in _MODULE_NAMES and type(value) not in (bool, int, float, str, bytes, tuple, list, dict, set):
        # It may be a function with a module's name. Its attributes must not pass for that module's.
        return lambda *positional, **named: value(*positional, **named)
    if _is_class_name(name) and isinstance(value, handles.Mirror):
        handles.make_subject(value)
    return value


class _Names:
    def __init__(self, side: TestSide, namespace: dict[str, Any], roots: list[str]) -> None:
        self.side, self.roots = side, roots
        self.of_problem = {name: value for name, value in namespace.items() if name not in roots}
        self.claims: dict[str, tuple[Any, ...]] = {}
        self.known: dict[str, Any] = {}

    def fetch(self, names: list[str]) -> None:
        if missing := [name for name in names if name not in self.claims]:
            self.claims.update(zip_equal(missing, self.side.ask("names", None, *missing)))

    def find(self, name: str) -> Any:
        """A variable is read again each time, since the solution may have changed it."""
        if name in self.of_problem:
            return self.of_problem[name]
        if name in self.known:
            return self.known[name]
        self.fetch([name])
        _, how, value = self.claims.pop(name)
        value = _believe(self.side, name, how, value, name in self.roots)
        if callable(value) or isinstance(value, ModuleType):
            self.known[name] = value
        return value


def _read(names: _Names, test: bytes) -> lookalikes.Reading:
    try:
        return lookalikes.Reading(test, names.of_problem, names.roots)
    except (SyntaxError, ValueError):  # one of the problem's files is broken
        fail(NameError('under --strict, this test needs an "entry_point", and Python files that compile'))


def _refuse_own(names: _Names, doubtful: list[str], rival: str) -> None:
    """Fails the sample if the solution has a function or a class of its own under one of the names."""
    names.fetch(doubtful)
    for name in doubtful:
        _, how, value = names.claims[name]
        if how == "value" and callable(value):
            cause = f"the solution defines {name!r}, and under --strict the test may mean that or {rival}"
            fail(NameError(f'{cause}: name the functions that are tested in "entry_point"'))


def _settle_builtins(names: _Names, test: bytes, shared: set[str]) -> None:
    """Makes a builtin's name the entry point if the test can be about nothing else.

    Otherwise the test could be about the solution's function or be comparing with the builtin. To guess the
    first would let a solution do the comparing, and to guess the second would pass a function that never ran.
    """
    reading = _read(names, test)
    doubtful = shared & reading.builtins - lookalikes.PLUMBING
    if names.roots:
        doubtful = {name for name in doubtful if not reading.only_checks_others(name)}
    elif (subject := reading.builtin_subject()) in shared:
        names.roots.append(subject)
        doubtful.discard(subject)
    _refuse_own(names, sorted(doubtful), "the builtin")


def _settle_yardsticks(names: _Names, test: bytes, shared: list[str]) -> dict[str, Any]:
    """Returns the library's own values for the names that the test only checks other things with."""
    claims = [names.claims[name] for name in shared]
    own = {
        name: value
        for name, (_, how, value) in zip(shared, claims)
        if not (type(value) is str and (how == "module" or (how == "member" and value in MEMBER_MODULES)))
    }
    if not own:
        return {}
    reading = _read(names, test)
    doubtful = own.keys() & lookalikes.DOUBTFUL & reading.free
    _refuse_own(names, sorted(filter(reading.only_checks_others, doubtful)), "a library's, not imported")
    known = own.keys() & lookalikes.YARDSTICKS.keys()
    return {name: found for name in known if (found := reading.yardstick(name, own[name])) is not None}


def _undefined(name: str) -> Any:
    def call(*_: object, **__: object) -> NoReturn:
        raise NameError(f"the solution does not define its entry point {name!r}")

    return call


def _follow_variables(names: _Names, namespace: dict[str, Any], test: bytes, variables: list[str]) -> None:
    """Keeps the test's view of the solution's variables up to date, but for those that the test binds."""
    if b"import *" in test:
        return
    table = library.import_module("symtable").symtable(decode(test), TEST_FILE, "exec")
    bound = {each.get_name() for each in table.get_symbols() if each.is_local() or each.is_declared_global()}
    followed = [name for name in variables if name not in bound]

    def refresh() -> None:
        names.fetch(followed)
        namespace.update((name, value) for name in followed if (value := names.find(name)) is not _ABSENT)

    names.side.after_call = refresh if followed else None


def _module(names: _Names, listed: list[str], taken: list[str]) -> ModuleType:
    class Solution(ModuleType):
        __file__ = "solution.py"

        @property
        def __all__(self) -> list[str]:
            """A star replaces no name. The test has these already, but the problem's files do not."""
            importers = sys._getframe(1).f_globals
            return [name for name in taken if name not in importers]

        def __dir__(self) -> list[str]:
            return listed

        def __getattr__(self, name: str) -> Any:
            value = _ABSENT if name.startswith("__") else names.find(name)
            if value is _ABSENT:
                raise AttributeError(f"module 'solution' has no attribute {name!r}")
            return value

        def __setattr__(self, name: str, value: Any) -> None:
            names.known.pop(name, None)
            if not name.startswith("__"):
                names.side.ask("bind", name, value)

        def __delattr__(self, name: str) -> None:
            # mock.patch deletes the name, and puts the old value back if it then finds none.
            names.known.pop(name, None)
            names.side.ask("unbind", name)

    return Solution("solution")


def connect(namespace: dict[str, Any], test: bytes, entries: bytes, script: CodeType | None) -> None:
    """Stands in for running the solution. Call it after the problem's helpers, and before the test.

    `script` is the test's code, if that handles no exception and nothing is run once it has failed.
    """
    side = handles.side = TestSide(test, namespace)
    side.plain.script = script
    roots = roots_of(entries)
    names = _Names(side, namespace, roots)
    for value in names.of_problem.values():
        if isinstance(value, type):
            side.add_class(value)
    try:
        listed, claims, moves = side.take()
        names.claims = {claim[0]: claim for claim in claims}
        listed = str.split(listed)
        others = set(listed).difference(namespace, roots)
        for _, place in moves if shared_input.is_shared() else ():
            shared_input.move(place)
    except BaseException as error:
        fail(NotPlainError(f"the solution's names cannot be read: {error}"))
    explainers.append(hints.explain)
    if b"multiprocessing" in test or b"ProcessPool" in test or b"fork" in test:
        os.register_at_fork(after_in_child=side.disown)
    if others := {name for name in others if name[:2] != "__" and name.encode("utf-8", "replace") in test}:
        others.intersection_update(_find_words(decode(test)))
        if shared := others & vars(builtins).keys():
            _settle_builtins(names, test, shared)
        others = {name for name in others if name not in vars(builtins)}
    wanted = roots + sorted(others)
    names.fetch(wanted)
    if others and (yardsticks := [name for name in others if name in lookalikes.NAMES]):
        namespace.update(_settle_yardsticks(names, test, yardsticks))
        wanted = [name for name in wanted if name not in yardsticks or name not in namespace]
    for name in wanted:
        namespace.pop(name, None)
        if (value := names.find(name)) is not _ABSENT:
            namespace[name] = value
        elif name in vars(builtins):
            namespace[name] = names.known[name] = _undefined(name)
    if variables := [name for name in wanted if name in namespace and name not in names.known]:
        _follow_variables(names, namespace, test, variables)
    if b"solution" in test:
        sys.modules["solution"] = _module(names, listed, [name for name in wanted if name in namespace])
