"""Finds what a test has patched in libraries, by looking at the names that the test has words for."""

from __future__ import annotations

import io
import operator
import re
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any, Tuple

from . import library

Place = Tuple[str, str, str]  # a module, a class in it or "", and an attribute; or "", "" and a module

_ABSENT = object()


class Patches:
    """The test's side."""

    def __init__(self, test: bytes, namespace: dict[str, Any]) -> None:
        self._words = {"builtins", *re.findall(r"\w+", test.decode("utf-8", "replace"))}
        self._namespace = namespace
        self._originals = dict(self._places())
        self._sent: dict[Place, Any] = {}

    def _places(self) -> Iterator[tuple[Place, Any]]:
        for name, module in list(sys.modules.items()):
            if name.rpartition(".")[2] not in self._words or name.partition(".")[0] == "unittest":
                continue
            if type(module) is not type(sys):
                yield ("", "", name), module
            elif library.is_library(module):
                for word in self._words & vars(module).keys():
                    value = vars(module)[word]
                    yield (name, "", word), value
                    for inner in self._words & vars(value).keys() if isinstance(value, type) else ():
                        yield (name, word, inner), vars(value)[inner]

    def _is_patch(self, place: Place, value: Any) -> bool:
        original = self._originals.get(place, _ABSENT)
        if value is original or place[2] in ("stdout", "stderr"):
            return False
        if type(value) is FunctionType:
            return value.__globals__ is self._namespace
        if type(value).__module__ == "unittest.mock" or (value is None and not place[0]):
            return True
        return original is not _ABSENT and isinstance(value, (int, float, str, list, io.StringIO))

    def changes(self) -> list[tuple[Any, ...]]:
        """Returns each place with its new value, or alone if it is as it was at first."""
        now = {place: value for place, value in self._places() if self._is_patch(place, value)}
        undone = [(place,) for place in self._sent if place not in now]
        done = [(place, now[place]) for place in now if self._sent.get(place, _ABSENT) is not now[place]]
        self._sent = now
        return [*undone, *done]


_replaced: dict[Place, Any] = {}


def apply(place: Place, *patch: Any) -> None:
    """The solution's side."""
    module, holder, name = place
    if not module:
        members, write = sys.modules, operator.setitem
        target: Any = members
    else:
        target = library.import_module(module)
        target = getattr(target, holder) if holder else target
        members, write = vars(target), setattr  # type: ignore[assignment]
    value = patch[0] if patch else _replaced.pop(place)
    if patch:
        _replaced.setdefault(place, members.get(name, _ABSENT))
    if value is _ABSENT:
        (delattr if module else operator.delitem)(target, name)
    else:
        write(target, name, value)
