"""The test's end of the wire. Nothing that it receives is trusted.

The solution can read and change the data that the test passes, call the functions that the test passes, and
use the methods of the objects that the test passes. It can reach nothing else of the test's.
"""

from __future__ import annotations

import builtins
import enum
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CoroutineType, FunctionType, ModuleType
from typing import Any

from _mayfly import receive, send

from .. import prelude
from ..replies import NotPlainError, fail
from . import containers, coroutines, errors, handles, hints, library, plain_calls
from .stage import Stage
from .wire import UNCHANGING, Reader, Wire, plain_of

# These end a loop quietly, so a solution could use them to cut a test short.
_LOOP_ENDERS = (StopIteration, StopAsyncIteration)
_FRAMEWORKS = ("unittest", "pytest", "_pytest", "doctest", "mayfly_guest")

# The solution may name these as values, as in `defaultdict(list)`. Calling one runs nothing of the test's.
_VALUE_TYPES = {
    library.name_of(kind): kind
    for kind in (*UNCHANGING.values(), *containers.BY_TYPE, bool, complex, frozenset, range, type(None))
}

# The solution may use the public members of these, since none leads to a frame or a file that it names.
_OPEN_MODULES = ("queue", "_queue", "threading", "_thread", "random", "re", "tempfile")
_OPEN_SPECIALS = ("__iter__", "__next__", "__len__", "__bool__", "__getitem__", "__enter__", "__exit__")
_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log", "isEnabledFor", "name")
_OWN_BUSINESS = {
    "__init__",
    "__new__",
    "__del__",
    "__getattr__",
    "__getattribute__",
    "__setattr__",
    "__delattr__",
}


def _find(module: str, name: str) -> Any:
    """Returns what a library that is already imported has under this name."""
    found = sys.modules.get(module)
    if not library.is_library(found):
        return None
    for part in name.split("."):
        found = vars(found).get(part) if isinstance(found, (ModuleType, type)) else None
    return found


def _library_name(value: Any) -> tuple[str, str] | None:
    if isinstance(value, ModuleType):
        return (value.__name__, "") if library.is_library(value) else None
    module = getattr(getattr(value, "__objclass__", value), "__module__", None)
    name = getattr(value, "__qualname__", None)
    return (
        (module, name) if type(module) is str and type(name) is str and _find(module, name) is value else None
    )


def _is_own(kind: type) -> bool:
    """Says whether the problem or the test defined a class."""
    is_made_by_python = bool(kind.__flags__ & 1 << 9) and not kind.__flags__ & 1 << 8
    module = sys.modules.get(kind.__module__)
    is_nameless = module is builtins and not errors.is_built_in(kind)
    return (
        is_made_by_python
        and (is_nameless or not library.is_library(module))
        and type(kind) is not handles.Mirror
    )


def _is_structure(kind: type) -> bool:
    return all(_is_own(base) or base.__name__ in ("object", "ABC", "Generic") for base in kind.__mro__)


def _methods(kind: type) -> dict[str, Any]:
    members = {
        name: value for base in kind.__mro__[::-1] if _is_own(base) for name, value in vars(base).items()
    }
    kinds = (FunctionType, property, staticmethod, classmethod)
    return {
        name: value
        for name, value in members.items()
        if isinstance(value, kinds) and name not in _OWN_BUSINESS
    }


def _is_mock(value: object) -> bool:
    return any(library.name_of(base) == "unittest.NonCallableMock" for base in type(value).__mro__)


def _is_function(value: object) -> bool:
    """Some objects that can be called are much else besides, as a connection of sqlite3's is."""
    return hasattr(value, "__name__") or type(value).__module__ in ("functools", "operator")


def _is_open(value: object) -> bool:
    kind = type(value)
    is_element = library.name_of(kind) == "xml.Element"
    return issubclass(kind, (io.IOBase, enum.Enum)) or kind.__module__ in _OPEN_MODULES or is_element


def _may_use(value: object, name: str) -> bool:
    kind = type(value)
    if _is_mock(value):  # its own members could hide a call from the test
        return name in _OPEN_SPECIALS or not (name.startswith("_") or hasattr(kind, name))
    if _is_open(value):
        return name in _OPEN_SPECIALS or not name.startswith("_")
    if library.name_of(kind) in ("logging.Logger", "logging.RootLogger"):
        return name in _LOGGING
    return name in _methods(kind) or (name in ("__iter__", "__next__") and isinstance(value, Iterator))


class TestSide(Wire):
    def __init__(self, test: bytes, namespace: dict[str, Any]) -> None:
        super().__init__(2)
        self.stage = Stage(test, namespace)
        self.classes: dict[str, type] = {}  # the problem's, and those of the test's that it has passed
        self.after_call: Callable[[], None] | None = None
        self.plain = plain_calls.Caller()
        self._arrived: list[bytes] = []  # answers that are still to be read, each with its output; last first
        self._untold: list[type] = []
        self._kept: list[type] = []
        self._callable: set[int] = set()
        self._given: set[int] = set()

    def add_class(self, kind: type) -> None:
        """Lets the solution return instances of a class of the problem's, by its name."""
        if _is_own(kind) and (_is_structure(kind) or issubclass(kind, (BaseException, tuple, enum.Enum))):
            self.classes[kind.__name__] = kind
            self._untold.append(kind)

    # ---- Carrying messages ----

    def take(self) -> Any:
        arrived = self._arrived = self._arrived or receive()[:0:-1]
        data = arrived.pop()
        for stream in (sys.stdout, sys.stderr):
            if (text := arrived.pop()) and stream:
                stream.write(text.decode("utf-8", "replace"))
        try:
            if self.plain.awaited and data.startswith(plain_calls.MARK):
                self.plain.awaited -= 1
                return "return", Reader(io.BytesIO(data[len(plain_calls.MARK) :])).load()
            self.plain.end_run()
            message = self.unpack(data)
            if type(message) is not tuple or len(message) < 2:
                raise ValueError("it is not a message")
        except Exception as error:
            raise NotPlainError(f"the solution's answer cannot be read: {error}") from None
        return message

    def transfer(self, message: tuple[Any, ...] | bytes) -> Any:
        try:
            if self.plain.awaited and isinstance(message, tuple):
                raise RuntimeError("under --strict, a signal handler cannot use the solution")
            if message is not plain_calls.NEXT or not self._arrived:
                send(b"call", message if isinstance(message, bytes) else self.pack(message))
            return self.take()
        except BaseException as error:  # ends the job here, where no `except` of the test's can hide it
            fail(error, b"wrong_answer")

    def _take_effects(self, effects: Any) -> None:
        try:
            self.stage.take(effects)
        except Exception as error:  # such as a warning that the test has made an error
            if isinstance(error, _LOOP_ENDERS):
                raise errors.stand_in(type(error).__name__, "") from None
            vars(error)["_from_solution"] = True
            raise

    def _is_simple(self) -> bool:
        """Says whether a call can lead to nothing in this VM but its answer."""
        return not (self._given or self._callable or self.after_call or self.stage.watches_files)

    def call(self, operation: str, target: Any, positional: Any, named: Any, ends_loops: bool) -> Any:
        with self.lock:
            while self._untold:
                self.number_of(self._untold.pop())
            changes = self.stage.changes(positional, named)
            is_heard = sys.stdout is not prelude._DISCARD
            message: Any = None
            if type(target) is handles.Function and operation == "__call__" and not (named or changes):
                message = (
                    self.plain.request(self, target, positional, is_heard) if self._is_simple() else None
                )
            if message is None:
                message = "ask", operation, target, positional, tuple(named.items()), is_heard, changes
            how, value, *effects = self.await_reply(self.transfer(message))
            if effects:
                self._take_effects(effects[0])
            if self.after_call and operation in ("__call__", "construct"):
                self.after_call()
        if how == "return":
            return value
        if not isinstance(value, (Exception, SystemExit)) or (
            isinstance(value, _LOOP_ENDERS) and not ends_loops
        ):
            value = errors.stand_in(type(value).__name__, "")
        value._from_solution = True
        raise value

    def ask(self, operation: str, target: Any, /, *positional: Any, **named: Any) -> Any:
        return self.call(operation, target, positional, named, False)

    # ---- What the solution asks ----

    def _do(self, operation: str, target: Any, positional: Any, named: Any) -> Any:
        if operation == "call" and id(target) in self._callable:
            return target(*positional, **dict(named))
        if operation == "await" and id(target) in self._given and type(target) is CoroutineType:
            return coroutines.finish(target)
        is_reachable = id(target) in self._given or id(type(target)) in self._callable
        if type(operation) is str and is_reachable and _may_use(target, operation):
            return getattr(target, operation)
        raise AttributeError(
            f"under --strict, the solution cannot use {operation!r} of the test's {type(target).__name__}"
        )

    def answer(self, *request: Any) -> tuple[Any, ...]:
        try:
            return "return", self._do(*request)
        except (Exception, KeyboardInterrupt) as error:  # a mock of `input` may raise the second
            return "raise", error
        except BaseException as error:  # such as pytest.fail's, which the solution must not catch
            fail(error, b"wrong_answer")

    # ---- The test's values ----

    def _encode_class(self, kind: type) -> Any:
        bases = [self.number_of(base) for base in kind.__bases__ if issubclass(base, BaseException)]
        methods = {name: type(value).__name__ for name, value in _methods(kind).items()}
        constants = {
            name: value
            for name, value in vars(kind).items()
            if name[0] != "_" and type(value) in (type(None), bool, int, float, str)
        }
        self._callable.add(id(kind))
        fields = getattr(kind, "_fields", ()) if issubclass(kind, tuple) else None
        return self.define(kind, "class", kind.__name__, bases, methods, constants, fields)

    def _encode_given(self, value: Any) -> Any:
        kind = type(value)
        self._given.add(id(value))
        if callable(value):
            self._callable.add(id(value))
        if callable(value) and not _is_mock(value) and not _is_own(kind) and _is_function(value):
            name, doc = getattr(value, "__name__", "function"), getattr(value, "__doc__", None)
            return self.define(value, "function", name, doc, inspect.iscoroutinefunction(value))
        hints.given_names.add(kind.__name__)
        specials = [name for name in _OPEN_SPECIALS if hasattr(kind, name) and _may_use(value, name)]
        given = self.define(value, "given", kind.__name__, specials, callable(value))
        return self.define(object(), "awaitable", given) if kind is CoroutineType else given

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, BaseException):
            # An assertion's message would hold the expected value.
            is_failure = issubclass(kind, AssertionError) or not issubclass(kind, Exception)
            return self.encode_error(value, *(((), "", (), None) if is_failure else ()))
        if issubclass(kind, type) and _is_own(value):
            return self._encode_class(value)
        if name := _library_name(value):
            return self.define(value, "import", *name)
        if issubclass(kind, type) and issubclass(value, BaseException):
            return self._encode_class(value)
        if issubclass(kind, enum.Enum) and self.classes.get(kind.__name__) is kind:
            return self.define(value, "member", self.number_of(kind), value.name)
        if _is_own(kind) and _is_structure(kind):
            self.structures[kind] = self.number_of(kind)
            return self.encode(value)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            number = self.numbers.get(id(kind)) or self._encode_class(kind)[1]
            return self.define(value, "record", number, self.encode(plain_of(value)))
        if (plain := plain_of(value)) is not None:
            return self.encode(plain)
        if issubclass(kind, os.PathLike) and not _is_mock(value):
            return self.encode(Path(value))
        return self.encode_by_base(value) or self._encode_given(value)

    # ---- The solution's values ----

    def check_class(self, kind: Any, base: type) -> None:
        if (
            base is object
            and kind not in self.structures
            and id(kind) in self._callable
            and _is_structure(kind)
        ):
            self.structures[kind] = self.number_of(kind)
        if not (kind in self.structures if base is object else issubclass(kind, base)):
            raise ValueError("it builds an object of a class that it was not given")

    def _base(self, number: int) -> type:
        base = self.objects[number]
        is_error = issubclass(base, (Exception, SystemExit))
        if not is_error and not isinstance(base, handles.Mirror) and base not in UNCHANGING.values():
            raise ValueError("it derives from a class that it may not")
        return base  # type: ignore[no-any-return]

    def _build_class(self, module: str, name: str, bases: Any, specials: Any, is_enum: bool) -> Any:
        if kind := _VALUE_TYPES.get(f"{module.partition('.')[0]}.{name}"):
            return kind
        kind = None if module.partition(".")[0] in _FRAMEWORKS else _find(module, name)
        if isinstance(kind, type) and issubclass(kind, (Exception, SystemExit)):
            return kind
        bases = tuple(dict.fromkeys(map(self._base, bases)))
        # With several, one exception would pass for whichever the test expects.
        bases = next(((base,) for base in bases if issubclass(base, BaseException)), bases)
        return handles.mirror(name.rpartition(".")[2], bases, specials, is_enum)

    def decode(self, node: Any) -> Any:
        value = super().decode(node)
        # `except SolutionsError:` must not come to catch the test's own assertions.
        if value is Exception or value is AssertionError:
            value = handles.mirror(value.__name__, (value,), (), False)
            self.numbers[id(value)] = node[1]
            self._kept.append(value)
        return value

    def build_other(self, number: int, what: str, *parts: Any) -> Any:
        if what == "class":
            return self._build_class(*parts)
        if what == "function":
            return object.__new__(handles.Function)
        if what == "awaitable":
            return handles.awaited(self.decode(parts[0]))
        kind = self.objects[parts[0]]
        if what == "member" and id(kind) in self._callable and issubclass(kind, enum.Enum):
            return kind[self.decode(parts[1])]
        is_record = what == "record" and id(kind) in self._callable and issubclass(kind, tuple)
        if not is_record and not issubclass(kind, handles.Handle):
            raise ValueError("it builds an object of a class that it was not given")
        base: Any = next((base for base in UNCHANGING.values() if issubclass(kind, base)), object)
        return base.__new__(kind, *map(self.decode, parts[1:]))
