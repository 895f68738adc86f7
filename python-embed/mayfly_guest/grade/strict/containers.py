"""The kinds of value that can change. Each is made empty, and then read or written as one flat list."""

from __future__ import annotations

import array
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import eq, is_
from types import SimpleNamespace
from typing import Any

from ..backports import plain_bytes
from . import attributes, library, tables


def _same_items(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


@dataclass(frozen=True)
class Kind:
    name: str
    create: Callable[..., Any]
    read: Callable[[Any], list[Any]]
    write: Callable[[Any, list[Any]], None]
    parts: Callable[[Any], tuple[Any, ...]] = lambda _: ()  # the arguments of `create`
    same: Callable[[list[Any], list[Any]], bool] = _same_items
    order: int = 1  # lower ones are written first, since a key's hash may depend on what it holds


def _write_sequence(sequence: Any, items: list[Any]) -> None:
    list.__setitem__(sequence, slice(None), items)


def _write_deque(queue: Any, items: list[Any]) -> None:
    deque.clear(queue)
    deque.extend(queue, items)


def _write_set(members: Any, items: list[Any]) -> None:
    """Refilling a set with the members that it has would make a loop over it skip some."""
    if set.__ne__(members, set(items)):
        set.clear(members)
        set.update(members, items)


def _mapping(kind: Any, base: Any = dict, parts: Callable[[Any], tuple[Any, ...]] = lambda _: ()) -> Kind:
    def read(mapping: Any) -> list[Any]:
        return [*base.keys(mapping), *base.values(mapping)]

    def write(mapping: Any, items: list[Any]) -> None:
        pairs = attributes.pairs(items)
        if list(base.keys(mapping)) != list(pairs):  # as for a set
            base.clear(mapping)
        base.update(mapping, pairs)

    return Kind(kind.__name__, kind, read, write, parts, order=2)


def _write_array(numbers: Any, items: list[Any]) -> None:
    numbers[:] = array.array(numbers.typecode, plain_bytes(items[0]))


def _new_ndarray(shape: Any, description: Any, is_matrix: bool) -> Any:
    empty = library.numpy().zeros(shape, library.dtype_of(description))
    return library.numpy().asmatrix(empty) if is_matrix else empty


def _write_ndarray(target: Any, items: list[Any]) -> None:
    if target.dtype.hasobject:
        for index, item in enumerate(items):
            target.flat[index] = item
    elif target.nbytes:
        target[...] = library.numpy().frombuffer(items[0], target.dtype).reshape(target.shape)


# The wire itself creates an instance, since only it knows which classes may be named.
INSTANCE = Kind("instance", object.__new__, attributes.read, attributes.write, order=0)
_NDARRAY = Kind(
    "ndarray",
    _new_ndarray,
    lambda value: list(value.flat) if value.dtype.hasobject else [value.tobytes()],
    _write_ndarray,
    lambda value: (value.shape, library.describe_dtype(value.dtype), type(value).__name__ == "matrix"),
    lambda old, new: _same_items(old, new) or (list(map(type, old + new)) == [bytes, bytes] and old == new),
    order=-2,
)
_TABLES = {
    name: Kind(name, partial(tables.create, name), tables.read, tables.write, same=tables.same, order=-1)
    for name in ("pandas.Series", "pandas.DataFrame")
}
_BY_LIBRARY_NAME = {"numpy.ndarray": _NDARRAY, "numpy.matrix": _NDARRAY, **_TABLES}

BY_TYPE: dict[type, Kind] = {
    list: Kind("list", list, list.copy, _write_sequence),
    dict: _mapping(dict),
    set: Kind("set", set, lambda members: list(set.__iter__(members)), _write_set, order=2),
    Counter: _mapping(Counter),
    OrderedDict: _mapping(OrderedDict, OrderedDict),
    defaultdict: _mapping(defaultdict, parts=lambda mapping: (mapping.default_factory,)),
    deque: Kind(
        "deque",
        deque,
        lambda queue: list(deque.__iter__(queue)),
        _write_deque,
        lambda queue: ((), queue.maxlen),
    ),
    bytearray: Kind(
        "bytearray",
        bytearray,
        lambda data: [bytes(data)],
        lambda data, items: data.__setitem__(slice(None), plain_bytes(items[0])),
        same=eq,
    ),
    array.array: Kind(
        "array", array.array, lambda data: [data.tobytes()], _write_array, lambda data: (data.typecode,), eq
    ),
    SimpleNamespace: Kind("namespace", SimpleNamespace, attributes.read, attributes.write, order=0),
}
BY_NAME = {kind.name: kind for kind in (*BY_TYPE.values(), *_BY_LIBRARY_NAME.values())}


def kind_of(kind: type) -> Kind | None:
    """Returns the kind of exactly this type."""
    return BY_TYPE.get(kind) or _BY_LIBRARY_NAME.get(library.name_of(kind))
