"""Copies an exception. The receiver builds it without running any constructor but a built-in class's."""

from __future__ import annotations

import builtins
from typing import Any

from ..replies import decode, message_of
from .attributes import may_set

TEXT = "_strict_text"  # the attribute that holds what str() gave for the original

_SLOTS = {ImportError: ("name", "path"), AttributeError: ("name",), NameError: ("name",)}


def is_built_in(kind: type) -> bool:
    """__module__ cannot tell, since it is also "builtins" for a class from a namespace with no name."""
    return getattr(builtins, kind.__name__, None) is kind


def _built_in_base(kind: type) -> Any:
    return next(base for base in kind.__mro__ if is_built_in(base))


def take_apart(error: BaseException) -> tuple[Any, ...]:
    """Returns the arguments of `build`, but for the class."""
    attributes = [(name, value) for name, value in vars(error).items() if not name.startswith("_")]
    for kind, names in _SLOTS.items():
        if isinstance(error, kind):
            attributes += [(name, getattr(error, name)) for name in names if hasattr(error, name)]
    arguments = OSError.__reduce__(error)[1] if isinstance(error, OSError) else error.args
    try:
        text = str(error)
    except Exception:
        text = decode(message_of(error))
    cause = error.__cause__ if error.__cause__ is not error else None
    return arguments, text, tuple(attributes), cause


def build(kind: Any, arguments: Any, text: str, attributes: Any, cause: Any) -> BaseException:
    base = _built_in_base(kind)
    error: BaseException = base.__new__(kind, *arguments)
    try:
        base.__init__(error, *arguments)
    except TypeError:  # a subclass of UnicodeDecodeError, for one, may take fewer arguments
        error.args = arguments
    for name, value in attributes:
        if may_set(kind, name, value) and not name.startswith("_"):
            object.__setattr__(error, name, value)
    vars(error)[TEXT] = str.__str__(text)
    if kind is base and str(error) != text:
        error.args = (text,)
    if cause is not None:
        error.__cause__ = cause
    return error


def stand_in(name: str, text: str) -> Exception:
    """Returns what a test gets in place of an exception that could end it without failing it."""
    raised = f"{name}: {text}" if text else name
    return RuntimeError(f"the solution raised {raised}, which under --strict does not reach the test")


def text_of(error: BaseException) -> str:
    """This is __str__ for a class that stands for one of the other side's."""
    return vars(error).get(TEXT) or _built_in_base(type(error)).__str__(error)  # type: ignore[no-any-return]
