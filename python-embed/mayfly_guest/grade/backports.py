"""Evens out Python 3.8 to 3.14, mostly with parts of a newer library, which are slower in the older ones."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any

if sys.version_info >= (3, 11):
    call = operator.call
    plain_bytes = bytes.__bytes__
    GROUPS: tuple[Any, ...] = (BaseExceptionGroup,)  # noqa: F821
else:
    GROUPS = ()

    def call(function: Callable[..., Any], /, *positional: Any, **named: Any) -> Any:
        return function(*positional, **named)

    def plain_bytes(value: bytes) -> bytes:
        return bytes.__getitem__(value, slice(None))


if sys.version_info >= (3, 10):
    STANDARD_MODULES = sys.stdlib_module_names
else:
    _FOLDER = os.path.dirname(os.__file__)
    _FILES = [
        name.partition(".")[0]
        for folder in (_FOLDER, f"{_FOLDER}/lib-dynload")
        if os.path.isdir(folder)
        for name in os.listdir(folder)
    ]
    _OTHERS = {"test", "LICENSE", "__pycache__", "sitecustomize"}
    STANDARD_MODULES = frozenset(filter(str.isidentifier, [*_FILES, *sys.builtin_module_names])) - _OTHERS


if sys.version_info >= (3, 14):
    import multiprocessing.context

    def prefer_fork() -> None:
        """A worker that is started in another way must import the sample, which has no file."""
        default: Any = multiprocessing.context._default_context
        default._default_context = multiprocessing.get_context("fork")


def zip_equal(first: Collection[Any], second: Collection[Any]) -> Iterator[tuple[Any, Any]]:
    """Does what zip does with strict=True."""
    if len(first) != len(second):
        raise ValueError("zip() arguments have different lengths")
    return zip(first, second)
