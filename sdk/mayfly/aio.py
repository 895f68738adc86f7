"""The package's calls and its `Sandbox` for asyncio, with the same arguments and results.

Each call waits on a thread of its own. Cancelling it hangs up, which makes the server stop the code.
"""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _calls, _problems, _sandbox
from ._http import Cancellation, cancellation
from ._results import SandboxInfo
from ._server import Server

# `exec` is left out, so that a star import does not hide the builtin.
__all__ = ["Sandbox", "check", "grade", "grade_answers", "run"]

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _asynchronous(function: Callable[_P, _T]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    @functools.wraps(function)
    async def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[_T] = loop.create_future()
        this_call = Cancellation()

        def settle(setter: Callable[[Any], None], value: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(lambda: None if outcome.done() else setter(value))

        def work() -> None:
            cancellation.set(this_call)
            try:
                settle(outcome.set_result, function(*args, **kwargs))
            except Exception as error:
                settle(outcome.set_exception, error)

        # Not the loop's executor, whose few threads would make quick calls wait for slow ones.
        threading.Thread(
            target=contextvars.copy_context().run, args=[work], name="mayfly", daemon=True
        ).start()
        try:
            return await outcome
        finally:
            this_call.cancel()

    return call


def _method(
    method: Callable[Concatenate[_sandbox.Sandbox, _P], _T],
) -> Callable[Concatenate[Sandbox, _P], Coroutine[Any, Any, _T]]:
    asynchronous = _asynchronous(method)

    async def call(self: Sandbox, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await asynchronous(self._inner, *args, **kwargs)

    functools.update_wrapper(call, method)
    return call


def _constructor(function: Callable[_P, _sandbox.Sandbox]) -> Callable[_P, Coroutine[Any, Any, Sandbox]]:
    @functools.wraps(function, updated=())
    def construct(*args: _P.args, **kwargs: _P.kwargs) -> Sandbox:
        wrapper = object.__new__(Sandbox)
        wrapper._inner = function(*args, **kwargs)
        return wrapper

    return _asynchronous(construct)


run = _asynchronous(_calls.run)
exec = _asynchronous(_calls.exec)
grade = _asynchronous(_calls.grade)
grade_answers = _asynchronous(_problems.grade_answers)
check = _asynchronous(_problems.check)


class Sandbox:
    """As `mayfly.Sandbox`. Make one with `await Sandbox.create(...)` or `await Sandbox.connect(id)`."""

    _inner: _sandbox.Sandbox

    def __init__(self) -> None:
        raise TypeError("make one with `await Sandbox.create(...)`")

    create = staticmethod(_constructor(_sandbox.Sandbox))
    connect = staticmethod(_constructor(_sandbox.Sandbox.connect))

    run_code = _method(_sandbox.Sandbox.run_code)
    run_command = _method(_sandbox.Sandbox.run_command)
    read_file = _method(_sandbox.Sandbox.read_file)
    write_file = _method(_sandbox.Sandbox.write_file)
    list_files = _method(_sandbox.Sandbox.list_files)
    pause = _method(_sandbox.Sandbox.pause)
    kill = _method(_sandbox.Sandbox.kill)

    async def fork(self) -> Sandbox:
        return await _constructor(self._inner.fork)()

    @staticmethod
    async def list(*, server: Server | str | None = None) -> builtins.list[SandboxInfo]:
        return await _asynchronous(_sandbox.Sandbox.list)(server=server)

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def rolled_back(self) -> bool:
        return self._inner.rolled_back

    def __repr__(self) -> str:
        return f"<mayfly.aio.Sandbox {self.id}>"

    async def __aenter__(self) -> Sandbox:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await _asynchronous(self._inner.__exit__)()
