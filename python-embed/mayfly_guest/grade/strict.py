"""With --strict, the solution runs in one VM and its tests in another. The host carries calls between them.

`serve` shares its VM with the sample, so no verdict may depend on its honesty. `judge` runs none of the
sample's code, and treats each answer as hostile.
"""

import builtins
import marshal
import threading
from collections.abc import Callable
from typing import Any

from _mayfly import receive, send

from . import values
from .replies import NotPlainError, decode, describe, fail, message_of

# These end a loop quietly, so a solution could use them to cut a test short.
_LOOP_ENDERS = (StopIteration, StopAsyncIteration)

_one_call_at_a_time = threading.Lock()  # keeps a test's threads from taking each other's answers


def _arguments_of(error: Exception, base: type) -> bytes:
    """Encodes the exception's arguments if they are plain and rebuild its message, or else the message."""
    try:
        if str(base(*error.args)) == str(error):
            return values.dump(error.args)
    except Exception:
        pass
    return values.dump((decode(message_of(error)),))


def _answer(function: Any, data: bytes) -> list[bytes]:
    positional, named, parts = values.load(data)
    result, raised = None, []
    try:
        result = function(*positional, **named)
    except MemoryError:
        raise
    except Exception as error:
        # Finds the nearest built-in class. __module__ cannot tell, since it is also "builtins" for a class
        # that was defined in a namespace with no name.
        base = next(kind for kind in type(error).__mro__ if getattr(builtins, kind.__name__, None) is kind)
        raised = [base.__name__.encode(), _arguments_of(error, base), describe(error)[4]]
    return [values.dump((result, [part.copy() for part in parts]), parts), *raised]


def serve(namespace: dict[str, Any], entries: bytes) -> None:
    """Answers calls until the VM is stopped. The solution has run in `namespace`."""
    send(b"answer", " ".join(name for name, value in namespace.items() if callable(value)).encode())
    while True:
        name, data = marshal.loads(receive()[1])
        if name not in namespace:
            raise NameError(f"name {name!r} is not defined")
        send(b"answer", values.dump(_answer(namespace[name], data)))


def _copy_back(part: Any, contents: Any) -> None:
    """Makes an argument of the test's match what the solution left in it.

    A set or dict is emptied and refilled only if its keys changed, since that would make a loop over it skip
    items.
    """
    if not any(isinstance(part, kind) and type(contents) is kind for kind in values.MUTABLE):
        raise NotPlainError("an argument came back as another type")
    if isinstance(part, list | bytearray):
        part[:] = contents
    elif isinstance(part, set):
        if part != contents:
            part.clear()
            part.update(contents)
    else:
        if list(part) != list(contents):
            part.clear()
        for key, value in contents.items():
            part[key] = value  # a Counter's update would add


def _exception(name: bytes, data: bytes, module: bytes) -> Exception:
    kind = getattr(builtins, name.decode("ascii", "replace"), None)
    arguments = values.load(data)
    if kind is ModuleNotFoundError:
        return ModuleNotFoundError(*arguments, name=module.decode("utf-8", "replace"))
    if not isinstance(kind, type) or not issubclass(kind, Exception) or issubclass(kind, _LOOP_ENDERS):
        return RuntimeError(*arguments)
    for base in kind.__mro__:
        try:
            return base(*arguments)  # type: ignore[no-any-return]
        except TypeError:  # UnicodeDecodeError, for one, wants more arguments
            continue
    return RuntimeError(*arguments)


def _proxy(name: str) -> Callable[..., Any]:
    def call(*positional: object, **named: object) -> Any:
        try:
            parts = values.mutable_parts((positional, *named.values()))
            with _one_call_at_a_time:
                send(b"call", marshal.dumps((name, values.dump((positional, named, parts)))))
                data, *raised = values.load(receive()[1])
            result, contents = values.load(data, parts)
            for part, changed in zip(parts, contents, strict=True):
                _copy_back(part, changed)
            exception = _exception(*raised) if raised else None
        except BaseException as error:  # ends the job here, where no `except` of the test's can hide it
            fail(error, b"wrong_answer")
        if exception:
            exception._from_solution = True  # type: ignore[attr-defined]
            raise exception
        return result

    call.__name__ = call.__qualname__ = name
    return call


def connect(namespace: dict[str, Any], test: bytes, entries: bytes) -> None:
    """Stands in for running the solution. Call it after the problem's helpers, and before the test."""
    offers = receive()[1].decode("utf-8", "replace").split()
    names = decode(entries).split()
    for name in names or [
        name for name in offers if not name.startswith("__") and not hasattr(builtins, name)
    ]:
        if entries or name not in namespace:
            namespace[name] = _proxy(name)
