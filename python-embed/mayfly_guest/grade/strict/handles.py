"""A handle stands for an object of the solution's in the test's VM, and asks it to do what the test does.

Each class of the solution's gets a mirror: a class of the same name, with the same special methods, whose
instances are handles. The mirror is itself a handle, for its constructor and its class attributes.

An operator or a method such as `startswith` would show the solution an expected value, and let it say that
its answer matches. These are forwarded only to a *subject*: an object that is itself the thing under test.
That is one which the test built by calling a class that it names, or by an operator on another subject. It
stops being one as soon as the solution gives it as an answer, or else `abs(Circle(2).area() - 12.57) < 0.01`
would be won by an `area` that returns `self`.
"""

from __future__ import annotations

import opcode
import re
import types
from collections.abc import Callable
from typing import Any, NoReturn, Protocol, cast

from . import errors, hints, outlines
from .attributes import COMPARING, JUDGING, SEARCHING
from .wire import UNCHANGING


class Side(Protocol):
    numbers: dict[int, int]
    mentions: dict[int, int]

    def ask(self, operation: str, target: Any, /, *positional: Any, **named: Any) -> Any: ...
    def call(self, operation: str, target: Any, positional: Any, named: Any, ends_loops: bool) -> Any: ...


side = cast(Side, None)  # names.connect sets it

_subjects: dict[int, int] = {}  # for the id of each, how often the solution had sent it when it became one
_distances: set[int] = set()  # the ids of what came of subtracting a value of the test's
_resuming: set[int] = set()  # the ids of methods that may raise StopIteration

_ORDERINGS = {"__lt__", "__le__", "__gt__", "__ge__"}
_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_BINARY = {f"__{prefix}{name}__" for name in _ARITHMETIC.split() for prefix in ("", "r", "i")}
_MEASURES = {f"__{prefix}{name}__" for name in ("sub", "xor") for prefix in ("", "r", "i")}
_UNARY = {"__neg__", "__pos__", "__abs__", "__invert__"}
_NUMERIC = "int float complex index round floor ceil trunc"
_OTHERS = "call iter next reversed len bool getitem setitem delitem hash format bytes aiter anext"
_FORWARDED = {f"__{name}__" for name in f"{_NUMERIC} {_OTHERS} aenter".split()}
_READABLE = {
    *("__name__", "__qualname__", "__doc__", "__dict__", "__wrapped__", "__members__"),
    *("__annotations__", "__defaults__"),
}

# isinstance may take a handle for one of these, since no code trusts them to compare anything.
_INERT = {
    kind.__name__: kind
    for kind in (types.GeneratorType, types.AsyncGeneratorType, re.Match, map, filter, zip, enumerate)
}


def _refuse(what: str) -> NoReturn:
    raise TypeError(
        f"under --strict, {what} is not left to an object that the solution returned, "
        "but only to one that the test built from a class that it names"
    )


def _times_sent(handle: object) -> int:
    return side.mentions[side.numbers[id(handle)]]


def _is_subject(value: object) -> bool:
    return id(value) in _subjects and _subjects[id(value)] == _times_sent(value)


def make_subject(value: object) -> None:
    """Has no effect on an object that the solution has sent before."""
    if isinstance(value, (Handle, Mirror)) and _times_sent(value) == 1:
        _subjects[id(value)] = 1


def _ask(operation: str, handle: object, *positional: Any, **named: Any) -> Any:
    if id(handle) in _distances:
        raise TypeError(
            "under --strict, a difference from a value of the test's can only be compared or printed"
        )
    ends_loops = operation == "__next__" or id(handle) in _resuming
    return side.call(operation, handle, positional, named, ends_loops)


def _ask_subject(operation: str, handle: object, *operands: Any) -> Any:
    """The result is a subject too, if it is new or is the same object."""
    result = _ask(operation, handle, *operands)
    if result is handle and _subjects.get(id(handle)) == _times_sent(handle) - 1:
        _subjects[id(handle)] += 1
    make_subject(result)
    return result


def _among_handles(name: str, method: Any) -> Callable[..., Any]:
    def compare(*positional: Any, **named: Any) -> Any:
        given = (*positional, *named.values())[:1]
        if name in SEARCHING:
            has_value = any(isinstance(each, SEARCHING[name]) and not _is_opaque(each) for each in given)
        else:
            has_value = not any(map(_is_opaque, given))
        if has_value:
            _refuse(f"{name!r} with a value")
        return method(*positional, **named)

    return compare


def _get(handle: object, name: str) -> Any:
    if name.startswith("__") and name.endswith("__") and name not in _READABLE:
        if name in outlines.BY_ATTRIBUTE:
            return outlines.BY_ATTRIBUTE[name][1](*_ask("outline", handle, name))
        raise AttributeError(f"under --strict, {name} of an object of the solution's cannot be read")
    if name in JUDGING and not _is_subject(handle):
        raise AttributeError(f"under --strict, an object that the solution returned cannot be asked {name!r}")
    is_limited = (name in COMPARING or name in SEARCHING) and not _is_subject(handle)
    value = _ask("getattr", handle, name)
    if is_limited and callable(value):
        return _among_handles(name, value)
    if name in ("send", "throw", "next") and isinstance(value, Handle):
        _resuming.add(id(value))
    return value


class Mirror(type):
    """The class of mirrors."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Mirror:
        raise TypeError(
            f"under --strict, the test's class {name} cannot derive from a class of the solution's"
        )

    def __call__(cls, /, *positional: Any, **named: Any) -> Any:
        is_named = _is_subject(cls)
        instance = side.call("construct", cls, positional, named, False)
        if is_named and isinstance(instance, Handle):
            make_subject(instance)
        return instance

    def __getattr__(cls, name: str) -> Any:
        return _get(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        side.ask("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        side.ask("delattr", cls, name)

    def __getitem__(cls, key: Any) -> Any:
        return side.ask("getitem", cls, key)


class _EnumMirror(Mirror):
    def __iter__(cls) -> Any:
        return side.ask("__iter__", cls)

    def __len__(cls) -> Any:
        return side.ask("__len__", cls)


class Handle:
    __slots__ = ()
    __getattr__ = _get

    def __setattr__(self, name: str, value: Any) -> None:
        _ask("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        _ask("delattr", self, name)

    def __str__(self) -> Any:
        return side.ask("str", self)

    def __repr__(self) -> Any:
        return side.ask("repr", self)

    def __reduce_ex__(self, _: object) -> NoReturn:
        raise TypeError(
            "under --strict, an object of the solution's cannot be pickled or sent to another process"
        )

    def __copy__(self) -> Any:
        return _ask_subject("copy", self) if _is_subject(self) else _ask("copy", self)

    def __deepcopy__(self, _: object) -> Any:
        return _ask_subject("deepcopy", self) if _is_subject(self) else _ask("deepcopy", self)


def _forwarded(name: str) -> Callable[..., Any]:
    return lambda self, /, *positional, **named: _ask(name, self, *positional, **named)


def _keeping_standing(name: str) -> Callable[..., Any]:
    return lambda self: (_ask_subject if _is_subject(self) else _ask)(name, self)


def _equal(self: Handle, other: object) -> Any:
    """Two handles may both be answers, but the solution could as well have given one object twice."""
    if _is_opaque(other):
        return side.ask("__eq__", self, other)
    hints.note_here("an object of the solution's never equals a value")
    return NotImplemented


def _unequal(self: Handle, other: object) -> Any:
    """A subject can fail this check, but must not win `if subject != expected: raise` by it."""
    if _is_subject(self) and not _is_opaque(other):
        answer = side.ask("__ne__", self, other)
        if answer is not NotImplemented and not answer:
            raise TypeError("under --strict, an object of the solution's may not claim to equal a value")
    return object.__ne__(self, other)


def _is_opaque(value: object) -> bool:
    return isinstance(value, Handle) and not issubclass(type(value), tuple(UNCHANGING.values()))


def _ordering(name: str) -> Callable[..., Any]:
    def compare(self: Handle, other: object) -> Any:
        if not _is_opaque(other):
            raise TypeError("under --strict, an object of the solution's cannot be ordered against a value")
        if not _is_subject(self) and not _is_subject(other):
            _refuse("a comparison")
        return side.ask(name, self, other)

    return compare


def _operator(name: str) -> Callable[..., Any]:
    def apply(self: Handle, other: object) -> Any:
        with_value = not isinstance(other, Handle)
        if not _is_subject(self) and (with_value or not _is_subject(other)):
            if _is_opaque(self):
                _refuse("an operator")
            base = next(kind for kind in UNCHANGING.values() if issubclass(type(self), kind))
            return getattr(base, name, lambda *_: NotImplemented)(self, other)
        result = _ask_subject(name, self, other)
        if with_value and result is not NotImplemented:
            is_record = (
                isinstance(result, Handle) and issubclass(type(result), tuple) and name not in _MEASURES
            )
            if not _is_opaque(result) and not is_record:
                raise TypeError("under --strict, an operator on a value of the test's must give an object")
            if name in _MEASURES:
                _distances.add(id(result))
        return result

    return apply


def _contains(self: Any, item: object) -> bool:
    if _is_subject(self) and not hasattr(type(self), "__iter__"):
        return bool(_ask("__contains__", self, item))
    return any(each is item or each == item for each in self)


def _test_raised(error: BaseException | None) -> bool:
    """Says whether the error came from a `raise` of the test's, which has then skipped no assertion."""
    if not isinstance(error, Exception) or isinstance(error, AssertionError) or not error.__traceback__:
        return False
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    is_raise = last.tb_frame.f_code.co_code[last.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
    return is_raise and last.tb_frame.f_globals is error.__traceback__.tb_frame.f_globals


def _suppresses(wishes_to: object, error: BaseException | None) -> bool:
    """A context manager must not swallow the failure of an assertion inside it."""
    if error is None or not wishes_to:
        return False
    if _test_raised(error):
        return True
    hints.note_on(
        error, "the solution's context manager can suppress only what a `raise` of the test's raised"
    )
    return False


def _exit(self: Handle, kind: Any, error: BaseException | None, _: object) -> bool:
    return _suppresses(_ask("__exit__", self, kind, error, None), error)


async def _exit_later(self: Handle, kind: Any, error: BaseException | None, _: object) -> bool:
    return _suppresses(await _ask("__aexit__", self, kind, error, None), error)


_SPECIALS: dict[str, Callable[..., Any]] = {
    **{name: _forwarded(name) for name in _FORWARDED},
    **{name: _keeping_standing(name) for name in (*_UNARY, "__enter__")},
    **{name: _ordering(name) for name in _ORDERINGS},
    **{name: _operator(name) for name in _BINARY},
    "__eq__": _equal,
    "__contains__": _contains,
    "__exit__": _exit,
    "__aexit__": _exit_later,
    "__get__": lambda self, instance, _=None: self if instance is None else types.MethodType(self, instance),
}
SPECIAL_NAMES = frozenset(_SPECIALS)


def mirror(name: str, bases: tuple[type, ...], specials: Any, is_enum: bool) -> Any:
    """`bases` are mirrors, and perhaps an exception's class or one of the UNCHANGING types.

    An instance of a subclass of int or tuple, such as a named tuple, is both a copy and a handle. The copy
    answers whatever its type can, comparisons above all.
    """
    members: dict[str, Any] = {"__module__": "solution"}
    if any(issubclass(base, BaseException) for base in bases):
        members["__str__"] = errors.text_of
    else:
        is_copy = any(issubclass(base, tuple(UNCHANGING.values())) for base in bases)
        members.update({each: _SPECIALS[each] for each in specials if each in _BINARY or not is_copy})
        members["__slots__"] = ()
        if "__eq__" in members:
            members["__ne__"] = _unequal
        if is_copy:
            members.update({each: vars(Handle)[each] for each in ("__str__", "__repr__")})
        if name in _INERT:
            members["__class__"] = property(lambda _: _INERT[name])
        if not any(issubclass(base, Handle) for base in bases):
            bases += (Handle,)
    return type.__new__(_EnumMirror if is_enum else Mirror, name, bases, members)


class Function(Handle):
    """A plain function. This mirror is made ahead, since nearly every test needs it."""

    __slots__ = ()
    __call__ = _SPECIALS["__call__"]
    __get__ = _SPECIALS["__get__"]
    __doc__ = property(lambda self: _get(self, "__doc__"))


async def awaited(handle: Handle) -> Any:
    """The solution runs its awaitable to the end, in an event loop of its own."""
    return side.call("await", handle, (), {}, True)
