"""The package's calls and its `Sandbox` for asyncio, with the same arguments and results.

Each call waits on a thread. Cancelling it hangs up, which makes the server stop the code.
"""

from __future__ import annotations

import asyncio
import atexit
import builtins
import contextlib
import contextvars
import functools
import os
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _calls, _problems, _sandbox, _threads
from ._http import Cancellation, cancellation
from ._results import SandboxInfo
from ._server import Server

# `exec` is left out, so that a star import does not hide the builtin.
__all__ = ["Sandbox", "check", "grade", "grade_answers", "run"]

_P = ParamSpec("_P")
_T = TypeVar("_T")

_EXIT_WAIT_S = 10

# For each call that was cancelled while it made something, an event that is set once that is undone.
_undoing: set[threading.Event] = set()
os.register_at_fork(after_in_child=_undoing.clear)


@atexit.register  # Registered after _server's handler, so it runs while the servers are still up.
def _finish_undoing() -> None:
    deadline_s = time.monotonic() + _EXIT_WAIT_S
    for undone in list(_undoing):
        undone.wait(deadline_s - time.monotonic())


def _undo_later(outcome: Future[_T], undo: Callable[[_T], None]) -> None:
    undone = threading.Event()

    def work() -> None:
        with contextlib.suppress(Exception):  # nothing was made, or its server cannot be reached
            undo(outcome.result())
        undone.set()
        _undoing.discard(undone)

    def start(_: object) -> None:
        # A finished call is seen on the loop's thread, which must not block. Otherwise this is the call's own
        # thread, and Python may be exiting, when it starts no other.
        if threading.current_thread() is loop_thread:
            _threads.submit(work)
        else:
            work()

    loop_thread = threading.current_thread()
    _undoing.add(undone)
    outcome.add_done_callback(start)


def _asynchronous(
    function: Callable[_P, _T], undo: Callable[[_T], None] | None = None
) -> Callable[_P, Coroutine[Any, Any, _T]]:
    """With `undo`, a cancelled call does not hang up, or it might never learn what the server has made."""

    @functools.wraps(function)
    async def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        outcome: Future[_T] = Future()
        this_call = Cancellation(hangs_up=undo is None)
        context = contextvars.copy_context()
        context.run(cancellation.set, this_call)

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(context.run(function, *args, **kwargs))
                except BaseException as error:
                    outcome.set_exception(error)

        _threads.submit(work)
        try:
            return await asyncio.wrap_future(outcome)
        except asyncio.CancelledError:
            if undo and not outcome.cancel():
                _undo_later(outcome, undo)
            raise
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


def _kill_unless_kept(sandbox: Sandbox) -> None:
    if not sandbox._inner._kept:  # one that has a name may be older than the call, or in another's use
        sandbox._inner.kill()


def _constructor(
    function: Callable[_P, _sandbox.Sandbox], undo: Callable[[Sandbox], None] | None = _kill_unless_kept
) -> Callable[_P, Coroutine[Any, Any, Sandbox]]:
    @functools.wraps(function, updated=())
    def construct(*args: _P.args, **kwargs: _P.kwargs) -> Sandbox:
        wrapper = object.__new__(Sandbox)
        wrapper._inner = function(*args, **kwargs)
        return wrapper

    return _asynchronous(construct, undo)


run = _asynchronous(_calls.run)
exec = _asynchronous(_calls.exec)
grade = _asynchronous(_calls.grade)
grade_answers = _asynchronous(_problems.grade_answers)
check = _asynchronous(_problems.check)


class Sandbox:
    """As `mayfly.Sandbox`, without `shell`. Make one with `await Sandbox.create(...)` or `connect(id)`."""

    _inner: _sandbox.Sandbox

    def __init__(self) -> None:
        raise TypeError("make one with `await Sandbox.create(...)`")

    create = staticmethod(_constructor(_sandbox.Sandbox))
    connect = staticmethod(_constructor(_sandbox.Sandbox.connect, undo=None))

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

    @staticmethod
    async def kill_by_id(id: str, *, server: Server | str | None = None) -> bool:
        return await _asynchronous(_sandbox.Sandbox.kill_by_id)(id, server=server)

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
