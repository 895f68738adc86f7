"""Repeats in the solution's VM what a test sets up around a call: patches, variables, seeds and files.

Only a test that has the words for these things pays for them.
"""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from typing import Any, Tuple

from . import library, notices, patches, shared_input
from .passed_files import PassedFiles

Change = Tuple[Any, ...]

_PATCHING = (b"patch", b"mocker", b"setattr", b"builtins", b"stdin", b"argv")
_FILING = (b"open(", b"tmp", b"temp", b"Path", b"os.")
_REPEATERS: dict[str, Callable[..., None]] = {
    "warnings": notices.keep_warnings,
    "records": notices.keep_records,
    "level": notices.set_level,
    "stdin": shared_input.move,
}


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}


class Stage:
    """The test's side."""

    def __init__(self, test: bytes, namespace: dict[str, Any]) -> None:
        self.files = PassedFiles()
        self.watches_files = any(map(test.__contains__, _FILING)) and os.getcwd is not None
        self._patches = patches.Patches(test, namespace) if any(map(test.__contains__, _PATCHING)) else None
        self._environment = _environment() if b"environ" in test or b"env(" in test else None
        self._pending: list[Change] = []
        self._levels = notices.Levels() if any(map(test.__contains__, notices.LOGGING_WORDS)) else None
        if self._levels:
            self._pending.append(("records",))
        if any(map(test.__contains__, notices.WARNING_WORDS)):
            self._pending.append(("warnings",))
        self._shares_input = shared_input.is_shared()
        watched = self._patches, self._environment, self._levels
        self._is_idle = watched == (None, None, None) and not self.watches_files and not self._shares_input
        if b"seed(" in test:
            self._repeat_seeds(random)
            if b"np.random.seed(" in test or b"numpy.random.seed(" in test:
                self._repeat_seeds(library.import_module("numpy.random"))

    def _repeat_seeds(self, module: Any) -> None:
        real = module.seed

        def seed(*arguments: Any, **named: Any) -> None:
            real(*arguments, **named)
            self._pending.append(("seed", module.__name__, *arguments, *named.values()))

        module.seed = seed

    def changes(self, positional: tuple[Any, ...], named: dict[str, Any]) -> tuple[Change, ...]:
        if self._is_idle and not self._pending:
            return ()
        changes, self._pending = self._pending, []
        if self.watches_files and sum(map(self.files.notice, (*positional, *named.values()))):
            changes.append(("watch", os.getcwd(), *self.files.roots))
        if self.files.roots:
            changes.append(("files", *self.files.changes()))
        if self._environment is not None and self._environment != _environment():
            self._environment = _environment()
            changes.append(("environment", *self._environment.items()))
        if self._patches:
            changes += [("patch", *change) for change in self._patches.changes()]
        if self._levels:
            changes += [("level", *change) for change in self._levels.changes()]
        if self._shares_input:
            changes += shared_input.changes()
        return tuple(changes)

    def take(self, effects: Any) -> None:
        """Repeats what a call has done in the solution's VM. Warnings come last, since one may be raised."""
        for what, *parts in sorted(effects, key=lambda effect: effect[0] == "warning"):
            if what == "files":
                self.files.apply(parts)
            elif what == "stdin" and self._shares_input:
                shared_input.move(*parts)
            elif what == "record" and self._levels:
                notices.log(*parts)
            elif what == "warning":
                notices.warn(*parts)


def repeat(changes: tuple[Change, ...], files: PassedFiles) -> None:
    """The solution's side."""
    for what, *parts in changes:
        if what == "seed":
            library.import_module(parts[0]).seed(*parts[1:])
        elif what == "watch":
            files.watch(*parts)
        elif what == "files":
            files.apply(parts)
        elif what == "environment":
            os.environ.clear()
            os.environ.update(parts)
        elif what == "patch":
            patches.apply(*parts)
        else:
            _REPEATERS[what](*parts)


def effects(files: PassedFiles) -> tuple[Change, ...]:
    """Returns what a call has done that the test's VM must repeat."""
    found = notices.pending[:]
    del notices.pending[: len(found)]  # a thread may be adding more
    if files.roots and (changed := files.changes()):
        found.append(("files", *changed))
    if shared_input.is_shared():
        found += shared_input.changes()
    return tuple(found)
