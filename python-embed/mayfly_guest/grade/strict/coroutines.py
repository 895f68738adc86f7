"""Runs an awaitable to its end for the other side, which waits meanwhile."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any

from . import library

_idle_loops: list[Any] = []


async def _finished(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def finish(awaitable: Awaitable[Any]) -> Any:
    """A loop that is running here is itself waiting for the other side, so another takes its place."""
    asyncio = library.import_module("asyncio")
    waiting = asyncio._get_running_loop()
    loop = _idle_loops.pop() if _idle_loops else asyncio.new_event_loop()
    if task := waiting and asyncio.current_task():  # from Python 3.14 on, a thread has only one
        asyncio._leave_task(waiting, task)
    asyncio._set_running_loop(None)
    try:
        return loop.run_until_complete(_finished(awaitable))
    finally:
        asyncio._set_running_loop(waiting)
        if task:
            asyncio._enter_task(waiting, task)
        _idle_loops.append(loop)
