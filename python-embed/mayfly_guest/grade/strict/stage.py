"""Repeats in the solution's VM what a test sets up around a call: patches, variables, seeds and files.

Only a test that has the words for these things pays for them.
"""

import io
import os
import random
import re
import shutil
import sys
from types import FunctionType
from typing import Any

from . import library

Files = dict[str, bytes | None]  # None is a folder
Change = tuple[Any, ...]

_PATCHING = re.compile(rb"patch|mocker|setattr|builtins|stdin|argv|environ").search
_FILING = re.compile(rb"open\(|tmp|temp|Path|os\.").search
_SEEDING = re.compile(rb"seed\(").search
_WORDS = re.compile(r"\w+").findall

# A file of Python is left out, so that a solution cannot make the test import its code.
_IS_DATA_PATH = re.compile(r"(/tmp/\w|(?!.*\.(py\w?|pth|so)$)(\./)?\w)(?!.*\.\.)[\w ./-]{0,200}").fullmatch
_PATHS_MAX = 64


def _read_tree(path: str, files: Files) -> None:
    if os.path.islink(path):
        return
    try:
        if os.path.isdir(path):
            files[path] = None
            for name in os.listdir(path):
                _read_tree(f"{path}/{name}", files)
        elif os.path.isfile(path):
            with io.FileIO(path) as file:  # the test may have patched `open`
                files[path] = file.readall()
    except OSError:
        return


class _Tree:
    """The files under the paths that the test has passed, as both sides last knew them."""

    def __init__(self) -> None:
        self.roots: list[str] = []
        self.known: Files = {}

    def changes(self) -> tuple[Change, ...]:
        files: Files = {}
        for root in self.roots:
            _read_tree(root, files)
        changed = [(path, files[path]) for path in files if self.known.get(path, False) != files[path]]
        gone = [(path, False) for path in self.known if path not in files]
        self.known = files
        return (*gone, *changed)

    def apply(self, changes: Any) -> None:
        for path, contents in changes:
            is_inside = any(path == root or path.startswith(root + "/") for root in self.roots)
            if type(path) is not str or not is_inside or os.path.normpath(path) != path:
                continue
            self.known[path] = contents
            if contents is False:
                del self.known[path]
                if os.path.isdir(path):
                    shutil.rmtree(path)
                elif os.path.exists(path):
                    os.unlink(path)
            elif contents is None:
                os.makedirs(path, exist_ok=True)
            else:
                with io.FileIO(path, "w") as file:
                    file.write(contents)


class Sender:
    """The test's side."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._namespace: dict[str, Any] = {}
        self._watches_files = False
        self._tree = _Tree()
        self._pending: list[Change] = []
        self._patched: dict[tuple[str, str], Any] = {}
        self._environment: dict[str, str] = {}

    def study(self, test: bytes, namespace: dict[str, Any]) -> None:
        self._watches_files = bool(_FILING(test))
        if _PATCHING(test):
            self._words = {"builtins", *_WORDS(test.decode("utf-8", "replace"))}
            self._namespace = namespace
            self._environment = dict(os.environ)
            self._streams = {"stdin": sys.stdin, "argv": sys.argv}
        if _SEEDING(test):
            self._repeat_seeds(random)
            if b"np.random.seed(" in test or b"numpy.random.seed(" in test:
                self._repeat_seeds(library.import_module("numpy.random"))

    def _repeat_seeds(self, module: Any) -> None:
        real = module.seed

        def seed(*arguments: Any, **named: Any) -> None:
            real(*arguments, **named)
            self._pending.append(("seed", module.__name__, *arguments, *named.values()))

        module.seed = seed

    def _is_tests(self, value: object) -> bool:
        if type(value) is FunctionType:
            return value.__globals__ is self._namespace
        return type(value).__module__ == "unittest.mock" and callable(value) and not isinstance(value, type)

    def _patches(self) -> list[Change]:
        now: dict[tuple[str, str], Any] = {}
        for name, module in list(sys.modules.items()):
            is_named = name.rpartition(".")[2] in self._words and name.partition(".")[0] != "unittest"
            if is_named and module and (members := vars(module)) is not self._namespace:
                now |= {
                    (name, word): members[word]
                    for word in self._words & members.keys()
                    if self._is_tests(members[word])
                }
        for name, original in self._streams.items():
            value = getattr(sys, name)
            if name in self._words and value is not original and isinstance(value, io.StringIO | list):
                now["sys", name] = value
        changes: list[Change] = [("unpatch", *place) for place in self._patched if place not in now]
        changes += [
            ("patch", *place, now[place]) for place in now if self._patched.get(place) is not now[place]
        ]
        self._patched = now
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
        if environment != self._environment:
            self._environment = environment
            changes.append(("environment", *environment.items()))
        return changes

    def _watch(self, argument: object) -> None:
        if type(argument) is not str and not issubclass(type(argument), os.PathLike):
            return
        text = os.fspath(argument)  # type: ignore[call-overload]
        if type(text) is str and ("." in text or "/" in text) and _IS_DATA_PATH(text):
            path = os.path.abspath(text)
            if path not in self._tree.roots and os.path.isdir(os.path.dirname(path)):
                self._tree.roots = [*self._tree.roots[-_PATHS_MAX:], path]
                self._tree.known = {}
                self._pending.append(("watch", os.getcwd(), *self._tree.roots))

    def changes(self, arguments: tuple[Any, ...]) -> tuple[Change, ...]:
        if self._watches_files and os.getcwd is not None:
            for argument in arguments:
                self._watch(argument)
        changes, self._pending = self._pending, []
        if self._tree.roots:
            changes.append(("files", *self._tree.changes()))
        return (*changes, *self._patches()) if self._words else tuple(changes)

    def take_files(self, changes: Any) -> None:
        self._tree.apply(changes)


class Receiver:
    """The solution's side."""

    def __init__(self) -> None:
        self._tree = _Tree()
        self._originals: dict[tuple[str, str], Any] = {}

    def apply(self, changes: tuple[Change, ...]) -> None:
        for what, *parts in changes:
            if what == "seed":
                library.import_module(parts[0]).seed(*parts[1:])
            elif what == "environment":
                os.environ.clear()
                os.environ.update(parts)
            elif what == "patch":
                module = library.import_module(parts[0])
                self._originals.setdefault((parts[0], parts[1]), getattr(module, parts[1], None))
                setattr(module, parts[1], parts[2])
            elif what == "unpatch":
                setattr(sys.modules[parts[0]], parts[1], self._originals.pop((parts[0], parts[1])))
            elif what == "watch":
                for folder in (parts[0], *map(os.path.dirname, parts[1:])):
                    os.makedirs(folder, exist_ok=True)
                os.chdir(parts[0])
                self._tree.roots = parts[1:]
                self._tree.changes()
            else:
                self._tree.apply(parts)

    def changed_files(self) -> tuple[Change, ...]:
        return self._tree.changes() if self._tree.roots else ()
