"""Reads and writes the attributes of an object that is copied: its names, then its values, in one list."""

from __future__ import annotations

from functools import lru_cache
from types import MemberDescriptorType
from typing import Any

from ..backports import zip_equal

# Tests ask these of a result to learn whether it is right.
JUDGING = {
    *("startswith", "endswith", "issubset", "issuperset", "isdisjoint", "difference", "symmetric_difference"),
    *("intersection", "equals", "compare", "all", "any", "is_integer"),
    *(name for name in dir(str) if name.startswith("is")),
}
# These judge too, if they are given a value. A right answer's objects may use them among themselves.
COMPARING = {
    *("allclose", "isclose", "is_close", "close_to", "equal", "is_equal", "equal_to", "array_equal", "eq"),
    *("almost_equal", "almost_equals", "approx_equal", "equals_exact", "identical", "equiv"),
}
# These search a text or a sequence. Each has the kind of argument that the built-in method takes.
SEARCHING: dict[str, Any] = dict.fromkeys(("find", "rfind", "rindex"), (str, bytes))
SEARCHING.update(index=object, count=object)


def pairs(items: list[Any]) -> dict[Any, Any]:
    half = len(items) // 2
    return dict(zip_equal(items[:half], items[half:]))


@lru_cache(maxsize=None)
def _slots(kind: type) -> dict[str, Any]:
    members = (member for base in kind.__mro__ for member in vars(base).items())
    return {name: slot for name, slot in members if type(slot) is MemberDescriptorType and name[:2] != "__"}


@lru_cache(maxsize=None)
def _behaviour(kind: type) -> frozenset[str]:
    """Returns the names of a class's methods and properties. No copied attribute may hide one of these."""
    members = (member for base in kind.__mro__ for member in vars(base).items())
    acting = {name for name, value in members if callable(value) or hasattr(type(value), "__get__")}
    return frozenset(acting - _slots(kind).keys())


def may_set(kind: type, name: object, value: object) -> bool:
    is_state = type(name) is str and not name.startswith("__") and name not in _behaviour(kind)
    return is_state and not (callable(value) and (name in JUDGING or name in COMPARING or name in SEARCHING))


def _found(instance: Any) -> dict[str, Any]:
    kind: type = type(instance)
    found: dict[str, Any] = vars(instance) if kind.__dictoffset__ else {}
    for name, slot in _slots(kind).items():
        try:
            found = {**found, name: slot.__get__(instance)}
        except AttributeError:
            continue
    return found


def read(instance: Any) -> list[Any]:
    found = _found(instance)
    return [*found, *found.values()]


def write(instance: Any, items: list[Any]) -> None:
    kind: type = type(instance)
    attributes = pairs(items)
    for name in _found(instance).keys() - attributes.keys():
        if may_set(kind, name, None):
            object.__delattr__(instance, name)
    for name, value in attributes.items():
        if may_set(kind, name, value) and (kind.__dictoffset__ or name in _slots(kind)):
            object.__setattr__(instance, name, value)
