"""An answer on its way to the reference's VM: built-in scalars and containers, and nothing with behaviour.

The encoding is a pickle that may name no class but `complex` and `range`. With no other to call, a pickle can
only build built-in values, so it is safe to load one that a sample wrote.
"""

from __future__ import annotations

from _pickle import Pickler, Unpickler
from collections.abc import Callable
from io import BytesIO
from typing import Any

from .backports import plain_bytes
from .replies import NotPlainError

_SCALARS: dict[type, Callable[[Any], object]] = {
    int: int.__int__,
    float: float.__float__,
    complex: lambda value: complex(*vars(complex)["__getnewargs__"](value)),
    str: str.__str__,
    bytes: plain_bytes,
    range: lambda value: value,  # it can have no subclass
}
_NAMED = {"complex": complex, "range": range}


class _Writer(Pickler):
    def reducer_override(self, value: object) -> Any:
        """Pickle calls this for every value that is not exactly of a built-in type."""
        if any(value is kind or type(value) is kind for kind in _NAMED.values()):
            return NotImplemented
        raise NotPlainError(f"a value of type {type(value).__name__} is not plain data")


class _Reader(Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module != "builtins" or name not in _NAMED:
            raise ValueError("it names a class")
        return _NAMED[name]


def _simplify(value: Any, done: dict[int, Any], fallback: Callable[[object], object]) -> Any:
    """Returns a copy in which each subclass has become its base type. `done` keeps shared parts shared."""
    if value is None or value is True or value is False:
        return value
    if id(value) in done:
        return done[id(value)]
    kind = type(value)
    for base, convert in _SCALARS.items():
        if issubclass(kind, base):
            return convert(value)
    if issubclass(kind, list):
        items = done[id(value)] = []
        items += [_simplify(item, done, fallback) for item in list.__iter__(value)]
        return items
    if issubclass(kind, dict):
        mapping = done[id(value)] = {}
        for key, item in list(value.items()):  # an OrderedDict keeps its own order
            mapping[_simplify(key, done, fallback)] = _simplify(item, done, fallback)
        return mapping
    for container in (tuple, set, frozenset, bytearray):
        if issubclass(kind, container):
            copy = container(_simplify(item, done, fallback) for item in container.__iter__(value))
            return done.setdefault(id(value), copy)
    return fallback(value)


def _write(value: object) -> bytes:
    file = BytesIO()
    _Writer(file, 5).dump(value)
    return file.getvalue()


def dump(value: object, fallback: Callable[[object], object]) -> bytes:
    """`fallback` gives the plain value that stands for one that is not."""
    try:
        return _write(value)
    except NotPlainError:
        return _write(_simplify(value, {}, fallback))


def load(data: bytes) -> Any:
    try:
        return _Reader(BytesIO(data)).load()
    except Exception as error:
        raise NotPlainError(f"the answer is not plain data: {error}") from None
