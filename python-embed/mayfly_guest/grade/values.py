"""Plain data on its way between VMs: built-in scalars and containers, and nothing that has behaviour.

The encoding is a pickle that may name no class but `complex` and `range`. With no other to call, a pickle can
only build built-in values, so it is safe to load one that a sample wrote.
"""

from _pickle import Pickler, Unpickler
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

from .replies import NotPlainError

Fallback = Callable[[object], object]

_SCALARS: dict[type, Callable[[Any], object]] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
    range: lambda value: value,  # it can have no subclass
}
_NAMED = {"complex": complex, "range": range}
MUTABLE = (list, dict, set, bytearray)


def refuse(value: object) -> object:
    raise NotPlainError(f"a value of type {type(value).__name__} is not plain data")


class _Writer(Pickler):
    def reducer_override(self, value: object) -> Any:
        """Pickle calls this for every value that is not exactly of a built-in type."""
        is_named = any(value is kind or type(value) is kind for kind in _NAMED.values())
        return NotImplemented if is_named else refuse(value)


class _SharingWriter(_Writer):
    numbers: dict[int, int]

    def persistent_id(self, value: object) -> int | None:
        return self.numbers.get(id(value))


class _Reader(Unpickler):
    shared: Sequence[object] = ()

    def find_class(self, module: str, name: str) -> Any:
        if module != "builtins" or name not in _NAMED:
            raise ValueError("it names a class")
        return _NAMED[name]

    def persistent_load(self, number: Any) -> object:
        return self.shared[number]


def _simplify(value: Any, done: dict[int, Any], fallback: Fallback) -> Any:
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


def _write(value: object, shared: Sequence[object]) -> bytes:
    file = BytesIO()
    writer = _SharingWriter(file, 5) if shared else _Writer(file, 5)
    if isinstance(writer, _SharingWriter):
        writer.numbers = {id(each): number for number, each in enumerate(shared)}
    writer.dump(value)
    return file.getvalue()


def dump(value: object, shared: Sequence[object] = (), fallback: Fallback = refuse) -> bytes:
    """`shared` lists objects that the other side has too, which are sent as their place in the list."""
    try:
        return _write(value, shared)
    except NotPlainError:
        return _write(_simplify(value, {id(each): each for each in shared}, fallback), shared)


def load(data: bytes, shared: Sequence[object] = ()) -> Any:
    reader = _Reader(BytesIO(data))
    reader.shared = shared
    try:
        return reader.load()
    except Exception as error:
        raise NotPlainError(f"the answer is not plain data: {error}") from None


def mutable_parts(value: object) -> list[Any]:
    """Returns each list, dict, set and bytearray in `value`, once."""
    found: dict[int, Any] = {}
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, MUTABLE):
            if id(item) in found:
                continue
            found[id(item)] = item
        if isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, dict):
            pending += item.values()
    return list(found.values())
