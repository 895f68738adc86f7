"""Watches what a step does by itself: the tests that it calls, its assertions and its doctests.

plan.py puts calls of these helpers into a step's code.
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Iterable
from typing import Any

from .blame import is_a_failed_check, is_a_skip, module_wanted_by, solutions_part_in
from .plan import COMPLETE, GOES_ON, GUARD, NO_SKIP, NOT_EMPTY, WATCH
from .tally import ANSWERS_SKIP, PASSED, Tally


def complete(result: Any) -> Any:
    """Runs a coroutine to its end. Anything else is returned as it is."""
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    return asyncio.run(result)


def call_to_its_end(test: Callable[[], Any]) -> None:
    """A coroutine or a generator would otherwise pass without having run."""
    if inspect.isgenerator(complete(test())):
        raise TypeError("a test may not yield")


def _not_empty(parameters: Iterable[Any]) -> list[Any]:
    if not (found := list(parameters)):
        raise AssertionError(f"{ANSWERS_SKIP}: it has no parameters")
    return found


class _NoSkip:
    """Turns a skip into a failure, unless it is for want of a module or the tally will blame it anyway."""

    def __init__(self, tally: Tally) -> None:
        self.endings = tally.endings

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if is_a_skip(error) and not module_wanted_by(error) and not solutions_part_in(error, self.endings):
            raise AssertionError(f"{ANSWERS_SKIP}: {error}") from None


class _Call:
    """Records how one call of a test ends, unless a framework is doing so."""

    def __init__(self, tally: Tally, owner: type | None, name: str) -> None:
        self.tally, self.key, self.name = tally, (owner, name), name
        self.is_ours = not tally.in_framework
        self.is_wanted = tally.in_framework or tally.goes_on()
        self.result: Any = None

    def __enter__(self) -> None:
        if self.is_ours:
            self.tally.expect(self.key)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not self.is_ours or not self.is_wanted:
            return False
        if is_a_skip(error):
            return self.tally.skip(self.key, error, self.name)
        if error:
            self.tally.fail(self.key, error, self.name)
        else:
            self.tally.record(self.key, PASSED)
        return False


class Script:
    """As a context manager, records the failure of one of a step's statements, and lets the step go on."""

    def __init__(self, tally: Tally, namespace: dict[str, Any]) -> None:
        self.tally = tally
        self.step, self.step_counts = 0, False
        self.is_one_of_many = False  # the step is an entry in a list, and the next does not depend on it
        namespace.update({WATCH: self._watcher, GUARD: self, GOES_ON: tally.goes_on, COMPLETE: complete})
        namespace.update({NO_SKIP: _NoSkip(tally), NOT_EMPTY: _not_empty})

    def fail(self, error: BaseException) -> None:
        """A step does not fail by repeating a test's failure, as `assert result.wasSuccessful()` does."""
        if error is not self.tally.last_error and (self.step_counts or not self.tally.failure):
            self.tally.fail(self.step, error)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if error is None or isinstance(error, (SystemExit, KeyboardInterrupt)):
            return False
        self.fail(error)
        return True

    def _watcher(self, is_method: bool) -> Callable[[Any], Any]:
        return functools.partial(self._watch, is_method)

    def _watch(self, is_method: bool, test: Any) -> Any:
        """Returns the test, made to count if the step calls it. No framework then runs it again."""

        def call_of(arguments: tuple[Any, ...]) -> _Call:
            owner = arguments[0] if is_method and arguments else None
            return _Call(
                self.tally, owner if owner is None or inspect.isclass(owner) else type(owner), test.__name__
            )

        def watched(*arguments: Any, **keywords: Any) -> Any:
            with (call := call_of(arguments)):
                call.result = test(*arguments, **keywords) if call.is_wanted else None
            return call.result

        async def awaited(*arguments: Any, **keywords: Any) -> Any:
            with (call := call_of(arguments)):
                call.result = await test(*arguments, **keywords) if call.is_wanted else None
            return call.result

        return functools.wraps(test)(awaited if inspect.iscoroutinefunction(test) else watched)

    def watch_threads(self) -> None:
        """Python and pytest only print a failure in a thread, so wrong code would pass."""
        report = threading.excepthook

        def watched(details: threading.ExceptHookArgs) -> None:
            if details.exc_value and is_a_failed_check(details.exc_value):
                self.tally.fail(None, details.exc_value)
            report(details)

        threading.excepthook = watched

    def watch_doctests(self) -> None:
        """Makes a failed example fail the step. Examples do not count: an answer can bring its own."""
        import doctest

        run = doctest.DocTestRunner.run

        def watched(runner: Any, test: doctest.DocTest, *arguments: Any, **keywords: Any) -> Any:
            results = run(runner, test, *arguments, **keywords)
            if results.failed:
                message = f"{results.failed} of the {results.attempted} examples in {test.name} failed"
                self.tally.fail(self.step, AssertionError(message))
            return results

        doctest.DocTestRunner.run = watched  # type: ignore[method-assign, assignment]
