"""Library values that are copied whole: the sender takes one apart, and the receiver's own class builds it.

The parts may be hostile, so a builder may only call a constructor that runs no code which they name.
"""

from __future__ import annotations

import importlib
import os
import re
from collections import ChainMap, OrderedDict, UserDict, UserList, UserString
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from importlib.machinery import BuiltinImporter
from pathlib import PosixPath, PurePosixPath
from types import MappingProxyType
from typing import Any, Tuple

from ..places import LIBRARIES

Parts = Tuple[Any, ...]
_WHOLE_OS = dict(vars(os))


def import_module(name: str) -> Any:
    """Some harnesses take functions out of os, and NumPy's import needs them."""
    vars(os).update({name: _WHOLE_OS[name] for name in _WHOLE_OS if getattr(os, name, 0) is None})
    return importlib.import_module(name)


def is_library(module: Any) -> bool:
    spec = getattr(module, "__spec__", None)
    origin = getattr(spec, "origin", None) or ""
    is_built_in = getattr(spec, "loader", None) is BuiltinImporter  # Python 3.8 gives some no origin
    return is_built_in or origin == "frozen" or origin.startswith(LIBRARIES)


def numpy() -> Any:
    return import_module("numpy")


def name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


def describe_dtype(dtype: Any) -> Any:
    return tuple((name, describe_dtype(dtype[name])) for name in dtype.names) if dtype.names else dtype.str


def dtype_of(description: Any) -> Any:
    if type(description) is str:
        return numpy().dtype(description)
    return numpy().dtype([(name, dtype_of(inner)) for name, inner in description])


def _numpy_scalar(description: Any, data: bytes) -> Any:
    dtype = dtype_of(description)
    return numpy().frombuffer(data, dtype)[0] if dtype.itemsize else dtype.type()  # it refuses objects


def _clock(value: Any) -> Parts:
    zone = value.tzinfo
    if zone is not None and name_of(type(zone)) not in _TAKERS:
        zone = timezone(value.utcoffset())
    return value.fold, value.hour, value.minute, value.second, value.microsecond, zone


def _of(module: str, name: str) -> Callable[..., Any]:
    return lambda *parts: getattr(import_module(module), name)(*parts)


def _text(value: object) -> Parts:
    return (str(value),)


def _bounds(value: Any) -> Parts:
    return value.start, value.stop, value.step


def _items(value: Any) -> Parts:
    return (tuple(value),)


def _view(mapping: Callable[[Any], Any]) -> dict[str, tuple[Callable[[Any], Parts], Callable[..., Any]]]:
    views: dict[str, Callable[..., Any]] = {
        "keys": lambda keys: mapping(dict.fromkeys(keys)).keys(),
        "values": lambda values: mapping(enumerate(values)).values(),
        "items": lambda items: mapping(items).items(),
    }
    return {name_of(type(build(()))): (_items, build) for build in views.values()}


_BY_TYPE: dict[type, tuple[Callable[[Any], Parts], Callable[..., Any]]] = {
    complex: (lambda value: (value.real, value.imag), complex),
    range: (_bounds, range),
    slice: (_bounds, slice),
    frozenset: (_items, frozenset),
    type(...): (lambda _: (), lambda: ...),
    type(NotImplemented): (lambda _: (), lambda: NotImplemented),
    Decimal: (lambda value: (Decimal.__str__(value),), Decimal),
    Fraction: (Fraction.as_integer_ratio, Fraction),
    date: (lambda value: (value.year, value.month, value.day), date),
    time: (_clock, lambda fold, *parts: time(*parts, fold=fold)),
    datetime: (
        lambda value: (value.date(), *_clock(value)),
        lambda day, fold, *parts: datetime.combine(day, time(*parts, fold=fold)),
    ),
    timedelta: (lambda value: (value.days, value.seconds, value.microseconds), timedelta),
    timezone: (lambda value: value.__getinitargs__(), timezone),
    re.Pattern: (lambda value: (value.pattern, value.flags), re.compile),
    PosixPath: (_text, PosixPath),
    PurePosixPath: (_text, PurePosixPath),
    MappingProxyType: (lambda value: _items(value.items()), lambda items: MappingProxyType(dict(items))),
    ChainMap: (
        lambda value: tuple(tuple(each.items()) for each in value.maps),
        lambda *maps: ChainMap(*map(dict, maps)),
    ),
    UserDict: (lambda value: _items(value.items()), UserDict),
    UserList: (_items, UserList),
    UserString: (_text, UserString),
}
_VALUES: dict[str, tuple[Callable[[Any], Parts], Callable[..., Any]]] = {
    **{name_of(kind): both for kind, both in _BY_TYPE.items()},
    **_view(dict),
    **_view(OrderedDict),
    "uuid.UUID": (_text, _of("uuid", "UUID")),
    "zoneinfo.ZoneInfo": (lambda value: (value.key,), _of("zoneinfo", "ZoneInfo")),
    "sortedcontainers.SortedList": (_items, _of("sortedcontainers", "SortedList")),
    "numpy.generic": (lambda value: (describe_dtype(value.dtype), value.tobytes()), _numpy_scalar),
    "pandas.Timestamp": (_text, _of("pandas", "Timestamp")),
    "pandas.Timedelta": (_text, _of("pandas", "Timedelta")),
    "pandas.NaTType": (lambda _: (), lambda: import_module("pandas").NaT),
    "pandas.NAType": (lambda _: (), lambda: import_module("pandas").NA),
}
_TAKERS = {name: take for name, (take, _) in _VALUES.items()}


def take_apart(value: object, kind: type) -> Parts | None:
    """Returns the name and the parts of a value as one of exactly this class, if that is a library value."""
    name = name_of(kind)
    if name.startswith("numpy.") and issubclass(kind, numpy().generic):
        name = "numpy.generic"
    take = _TAKERS.get(name)
    return take and (name, *take(value))


def build(name: str, *parts: Any) -> Any:
    return _VALUES[name][1](*parts)
