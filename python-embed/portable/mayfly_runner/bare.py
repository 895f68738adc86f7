"""Runs a program with no frame beneath it, so that its stack and its warnings show nothing of the runner's.

Only C code may stand between the interpreter and the program, so the runner has to end first. It raises a
SystemExit whose `code` is a property, which the interpreter reads when no frame is left. The property is made
of built-in callables alone, and does these things:

1. It frees an object whose finalizer calls the program. That is how C code can catch an exception: one that
   leaves a finalizer goes to sys.unraisablehook.
2. The program may have set that hook. So the tuple of its arguments, which is freed as soon as the program
   has ended, has a finalizer that sets ours.
3. It calls `conclude`, whose result is the exit status.
"""

from __future__ import annotations

import sys
from _functools import partial
from itertools import starmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any


def exit_that_runs(
    code: CodeType, namespace: dict[str, Any], conclude: Callable[[BaseException | None], int]
) -> SystemExit:
    """Returns the exception to raise. `conclude` is given the program's uncaught exception, or None."""
    ending: list[BaseException | None] = []  # gets the program's result, which is None, or its exception
    programs_hook: list[Any] = []

    class Arguments(tuple):  # type: ignore[type-arg]
        def __del__(self) -> None:
            programs_hook.append(getattr(sys, "unraisablehook", None))
            sys.unraisablehook = lambda report: ending.append(report.exc_value)

    def after(_: None) -> int:
        sys.unraisablehook = programs_hook.pop() if programs_hook else sys.__unraisablehook__
        del Launcher.__del__  # the shutdown frees the program's objects in order only if nothing holds them
        return conclude(ending.pop() if ending else MemoryError())  # only that keeps the hook from its call

    Function: Any = type(after)
    program = Function(code, namespace)
    Launcher: Any = type("Launcher", (), {})
    Launcher.__del__ = staticmethod(partial(ending.extend, starmap(program, map(Arguments, [()]))))
    steps = map(after, map(list.clear, [[Launcher()]]))
    return type("Exit", (SystemExit,), {"code": property(partial(next, steps))})()  # type: ignore[no-any-return]
