"""The solution's end of the wire. It trusts the test's VM, and does whatever that asks."""

from __future__ import annotations

import copy
import enum
import functools
import inspect
import operator
import os
import sys
from collections import namedtuple
from collections.abc import Awaitable, Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from _mayfly import receive, send

from .. import backports, prelude
from ..replies import message_of
from . import containers, coroutines, errors, handles, library, outlines, plain_calls, shared_input, stage
from .names import MEMBER_MODULES, roots_of
from .passed_files import PassedFiles
from .wire import UNCHANGING, Wire, plain_of

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "__call__": backports.call,
    "construct": backports.call,
    "getattr": getattr,
    "setattr": setattr,
    "delattr": delattr,
    "getitem": operator.getitem,
    "str": str,
    "repr": repr,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "await": coroutines.finish,
    "outline": lambda target, name: outlines.BY_ATTRIBUTE[name][0](target),
}


def _as_failure(error: BaseException) -> Exception:
    """An interrupt or a skip would end more than the one test, so the test's VM accepts none."""
    return errors.stand_in(type(error).__name__, message_of(error).decode())


class _Given:
    """Stands for an object of the test's."""


class SolutionSide(Wire):
    def __init__(self, namespace: dict[str, Any]) -> None:
        super().__init__(1)
        self.namespace = namespace
        self._files = PassedFiles()
        self._shared_classes: dict[str, int] = {}  # the numbers of the problem's and the test's, by name
        self._has_stand_ins = False
        self._is_silenced = sys.stdout is prelude._DISCARD

    def transfer(self, message: tuple[Any, ...]) -> Any:
        with self.lock:
            send(b"answer", self.pack(message))
            while (request := receive()[1]).startswith(plain_calls.MARK):
                send(b"answer", self.answer_plainly(request))
            return self.unpack(request)

    # ---- What the test asks ----

    def claim(self, name: str) -> tuple[Any, ...]:
        """Says what one of the solution's names stands for. names.py decides how far that is believed."""
        if name not in self.namespace:
            return name, "absent", None
        value = self.namespace[name]
        if isinstance(value, ModuleType):
            return name, "module", value.__name__
        for module in () if getattr(value, "__globals__", None) is self.namespace else MEMBER_MODULES:
            if module in sys.modules and vars(sys.modules[module]).get(name, self) is value:
                return name, "member", module
        return name, "value", value

    def introduce(self, entries: bytes) -> tuple[Any, ...]:
        """Returns the first message, which nothing has asked for."""
        namespace = self.namespace
        names = [name for name in namespace if type(name) is str]
        offered = roots_of(entries) or [name for name in names if type(namespace[name]) is FunctionType]
        moves = tuple(shared_input.changes()) if shared_input.is_shared() else ()
        return " ".join(names), tuple(map(self.claim, offered)), moves

    def _do(self, operation: str, target: Any, positional: Any, named: Any) -> Any:
        if operation == "names":
            return tuple(map(self.claim, positional))
        if operation == "value":
            return self.namespace[target]
        if operation == "bind":
            return self.namespace.__setitem__(target, *positional)
        if operation == "unbind":
            return self.namespace.pop(target, None) and None
        function = _OPERATIONS.get(operation) or getattr(type(target), operation)
        result = function(target, *positional, **dict(named))
        # The test wants the methods of a class that it names, even if that derives from list or dict.
        if operation == "construct" and type(result) is target and self._is_copied_by_base(result):
            self._encode_handle(result)
        return result

    def _is_copied_by_base(self, value: object) -> bool:
        kind = type(value)
        is_known = id(value) in self.numbers or library.take_apart(value, kind) or containers.kind_of(kind)
        return (
            not is_known and not issubclass(kind, BaseException) and kind.__name__ not in self._shared_classes
        )

    def _direct_output(self, is_heard: bool) -> None:
        if self._is_silenced and sys.stdout in (sys.__stdout__, prelude._DISCARD):
            sys.stdout = sys.__stdout__ if is_heard else prelude._DISCARD

    def _with_effects(self, reply: tuple[Any, ...]) -> tuple[Any, ...]:
        effects = stage.effects(self._files)
        return (*reply, effects) if effects else reply

    def answer_plainly(self, request: bytes) -> bytes:
        """Makes the calls of plain_calls.py. Sends every answer but the last, which it returns."""
        function, calls, is_run, is_heard = plain_calls.read(self, request)
        message = None
        for arguments in calls:
            if message:
                send(b"early", message)
            self._direct_output(is_heard)
            reply: tuple[Any, ...]
            try:
                reply = "return", function(*arguments)
            except BaseException as error:
                reply = "raise", error
            reply = self._with_effects(reply)
            if not (message := plain_calls.write(reply, is_run)):
                break
        return message or self.pack(reply)

    def answer(self, *request: Any) -> tuple[Any, ...]:
        *call, is_heard, changes = request
        self._direct_output(is_heard)
        if changes:
            stage.repeat(changes, self._files)
        reply: tuple[Any, ...]
        try:
            reply = "return", self._do(*call)
        except BaseException as error:
            reply = "raise", error
        return self._with_effects(reply)

    # ---- The solution's values ----

    def _encode_class(self, kind: Any) -> Any:
        is_error = issubclass(kind, BaseException)
        bases = [
            self.number_of(base)
            for base in kind.__bases__
            if base in UNCHANGING.values()
            or (issubclass(base, BaseException) if is_error else self._has_mirror(base))
            if base is not BaseException
        ]
        if not any(issubclass(self.objects[number], tuple(UNCHANGING.values())) for number in bases):
            bases += [self.number_of(base) for base in UNCHANGING.values() if base in kind.__mro__[1:]]
        members = {name: value for base in kind.__mro__[-2::-1] for name, value in vars(base).items()}
        specials = [name for name in handles.SPECIAL_NAMES if members.get(name) is not None]
        if issubclass(kind, enum.Enum):
            specials.remove("__hash__")
        is_nameless = (
            kind.__module__ == "builtins" and not errors.is_built_in(kind) and kind is not type(None)
        )
        module = "" if is_nameless else str(kind.__module__)
        return self.define(
            kind, "class", module, kind.__qualname__, bases, specials, issubclass(kind, enum.Enum)
        )

    def _may_cross(self, kind: type) -> bool:
        """The test's own exceptions can always go back. Their classes have even numbers."""
        return issubclass(kind, (Exception, SystemExit)) or self.numbers.get(id(kind), 1) % 2 == 0

    def _has_mirror(self, kind: type) -> bool:
        is_plain = errors.is_built_in(kind) or containers.kind_of(kind)
        return not is_plain and not issubclass(kind, _Given) and kind.__name__ not in self._shared_classes

    def _encode_handle(self, value: Any) -> Any:
        plain = plain_of(value)
        return self.define(
            value, "handle", self.number_of(type(value)), *([] if plain is None else [self.encode(plain)])
        )

    def _encode_awaitable(self, value: Awaitable[Any]) -> Any:
        inner = self._encode_handle(value)
        return self.define(object(), "awaitable", inner)

    def number_of(self, value: Any) -> int:
        return self._shared_classes.get(getattr(value, "__name__", "")) or super().number_of(value)

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return self.define(value, "function")
        if issubclass(kind, type):
            number = self._shared_classes.get(value.__name__)
            return ("@", number) if number else self._encode_class(value)
        if issubclass(kind, BaseException):
            return self.encode_error(value if self._may_cross(kind) else _as_failure(value))
        if number := self._shared_classes.get(kind.__name__):
            if issubclass(kind, enum.Enum):
                return self.define(value, "member", number, value.name)
            if issubclass(kind, tuple):
                return self.define(value, "record", number, self.encode(plain_of(value)))
            self.structures[kind] = number
            return self.encode(value)
        if issubclass(kind, Awaitable):
            return self._encode_awaitable(value)
        return self.encode_by_base(value) or self._encode_handle(value)

    # ---- The test's values ----

    def ask(self, operation: str, target: Any, /, *positional: Any, **named: Any) -> Any:
        how, value = self.exchange(operation, target, positional, tuple(named.items()))
        if how == "raise":
            raise value
        return value

    def _method(self, name: str) -> Callable[..., Any]:
        def call(target: Any, /, *positional: Any, **named: Any) -> Any:
            return self.ask("call", self.ask(name, target), *positional, **named)

        return call

    def _build_class(self, name: str, bases: Any, methods: Any, constants: Any, fields: Any) -> type:
        """Uses the solution's class of that name, or else one whose methods run in the test's VM."""
        kind = self.namespace.get(name)
        if isinstance(kind, type) and issubclass(kind, BaseException) == bool(bases):
            return kind
        members = dict(constants)
        if bases:
            return type(name, (self.objects[bases[0]],), {**members, "__str__": errors.text_of})
        for method, what in methods.items():
            is_property = what == "property"
            members[method] = (
                property(functools.partial(self.ask, method)) if is_property else self._method(method)
            )
        members["__new__"] = functools.partial(self.ask, "call")
        kind = type(name, (_Given,) if fields is None else (namedtuple(name, fields), _Given), members)
        self.namespace.setdefault(name, kind)  # a solution may use a class that only the test defines
        return kind

    def _build_function(self, name: str, doc: str | None, is_async: bool) -> Callable[..., Any]:
        def function(*positional: Any, **named: Any) -> Any:
            return self.ask("call", function, *positional, **named)

        async def waiting(*positional: Any, **named: Any) -> Any:
            return await self.ask("call", waiting, *positional, **named)

        mark = getattr(inspect, "markcoroutinefunction", lambda _: waiting)  # it is new in Python 3.12
        built: Callable[..., Any] = mark(function) if is_async else function
        built.__name__ = built.__qualname__ = name
        built.__doc__ = doc
        return built

    async def _awaited(self, coroutine: Any) -> Any:
        return self.ask("await", coroutine)

    def _build_given(self, name: str, specials: Any, is_callable: bool) -> Any:
        members: dict[str, Any] = {special: self._method(special) for special in specials}
        members["__getattr__"] = lambda given, attribute: self.ask(attribute, given)
        if is_callable:
            members["__call__"] = lambda given, /, *positional, **named: self.ask(
                "call", given, *positional, **named
            )
        return type(name, (_Given,), members)()

    def build_other(self, number: int, what: str, *parts: Any) -> Any:
        if what == "import":
            module = library.import_module(parts[0])
            return operator.attrgetter(parts[1])(module) if parts[1] else module
        if not self._has_stand_ins:
            self._has_stand_ins = True
            os.register_at_fork(after_in_child=self.disown)
        if what == "awaitable":
            return self._awaited(self.decode(parts[0]))
        if what == "class":
            self._shared_classes[parts[0]] = number
            return self._build_class(*parts)
        if what == "member":
            return self.objects[parts[0]][parts[1]]
        if what == "record":
            return tuple.__new__(self.objects[parts[0]], self.decode(parts[1]))
        return (self._build_function if what == "function" else self._build_given)(*parts)


def serve(namespace: dict[str, Any], entries: bytes) -> NoReturn:
    """Answers calls until the VM is stopped. The solution has run in `namespace`."""
    side = SolutionSide(namespace)
    request = side.transfer(side.introduce(entries))
    while True:
        request = side.transfer(side.answer(*request[1:]))
