"""Runs code as a notebook does: variables are kept, and the last expression's value is a result.

IPython runs it if the image has that, and otherwise this module does. What a cell raises, SystemExit
included, goes up to main.c, which reports it and carries on.
"""

from __future__ import annotations

import ast
import builtins
import itertools
import json
import linecache
import os
import sys
from importlib.machinery import PathFinder
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any

from . import entropy, environment, figures, rich, structure
from .versions import compile_as_is

has_ipython = PathFinder.find_spec("IPython", [folder for folder in sys.path if folder]) is not None
without_ipython = "this image has no IPython"  # why a magic cannot run

_numbers = itertools.count(1)
_previous_environment: dict[str, str | None] = {}
_event_loop: Any = None


def _parse(source: str, filename: str) -> ast.Module:
    try:
        return ast.parse(source, filename)
    except SyntaxError:
        from . import notebook
    return notebook.parse(source, filename, without_ipython)


def run_on_loop(coroutine: Any) -> Any:
    """Run on a loop that all cells share, so that a task or a connection outlasts the cell that made it."""
    import asyncio

    global _event_loop
    if _event_loop is None or _event_loop.is_closed():
        _event_loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_event_loop)
    task = _event_loop.create_task(coroutine)
    try:
        return _event_loop.run_until_complete(task)
    finally:
        if task.cancel():
            _event_loop.run_until_complete(asyncio.wait([task]))


async def _evaluate_on_loop(parts: list[CodeType], namespace: dict[str, Any]) -> Any:
    for code in parts:
        value = eval(code, namespace)
        value = await value if code.co_flags & CO_COROUTINE else value
    return value


def _evaluate(parts: list[CodeType], namespace: dict[str, Any]) -> Any:
    """If the last expression awaits, the loop runs from the cell's start, where a task may be made."""
    if parts[-1].co_flags & CO_COROUTINE:
        return run_on_loop(_evaluate_on_loop(parts, namespace))
    for code in parts:
        value = eval(code, namespace)
        value = run_on_loop(value) if code.co_flags & CO_COROUTINE else value
    return value


def _is_quiet(source: str) -> bool:
    """Say whether the cell ends with a semicolon, comments aside."""
    if ";" not in source or "#" not in source:
        return source.rstrip().endswith(";")
    from . import notebook

    return notebook.last_token(source) == ";"


def _run(source: str, filename: str) -> None:
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = vars(sys.modules["__main__"])
    tree = _parse(source, filename)
    last = tree.body[-1] if tree.body and not _is_quiet(source) else None
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    ending = []
    if isinstance(last, ast.Expr):
        ending.append(compile_as_is(ast.Expression(last.value), filename, "eval", flags))
        tree.body.pop()
    if (value := _evaluate([compile_as_is(tree, filename, "exec", flags), *ending], namespace)) is not None:
        vars(builtins)["_"] = value
        rich.publish(rich.bundle_of(value), is_main=True)


def handle(fields: list[bytes]) -> None:
    """Run the cell in a message of its name, its code and its options.

    The options are the JSON that messages.h describes.
    """
    options = json.loads(fields[2] or b"{}")
    number = next(_numbers)
    if number == 1:
        # Python's own exit and quit close stdin before they raise, which would spoil later cells.
        vars(builtins).update(exit=sys.exit, quit=sys.exit)
    if options.get("reseed"):
        entropy.reseed_all()
    environment.update(options.get("lasting_env") or {})
    values = options.get("env") or {}
    _previous_environment.update({name: os.environ.get(name) for name in values if name and "=" not in name})
    environment.update(values)
    structure.allow(options.get("extra_bytes", 0))
    source = fields[1].decode("utf-8", "surrogatepass")
    source = source[1:] if source.startswith("\ufeff") else source
    if has_ipython:
        from . import ipython

        if ipython.run:
            return ipython.run(source)
    return _run(source, f"<cell {number}>")


def clean_up() -> None:
    """Undo the cell's variables and show its figures, however it ended."""
    try:
        environment.update(_previous_environment)
    finally:
        _previous_environment.clear()
    figures.show_open()
