"""Tells a skip or an exit that the test asked for from one that the solution raised."""

from __future__ import annotations

import re
from types import TracebackType
from unittest import SkipTest

from ..backports import GROUPS
from ..places import LIBRARIES
from ..replies import SOLUTION_FILE
from .endings import is_at_one

_LIBRARIES = (*LIBRARIES, "<frozen ")


def is_a_skip(error: BaseException | None) -> bool:
    return isinstance(error, SkipTest) or type(error).__name__ in ("Skipped", "XFailed")


def module_wanted_by(skip: BaseException | None) -> str | None:
    """Returns the name of the module for want of which a test has skipped itself, if that was the cause."""
    if found := re.match(r"could not import '([\w.]+)'", str(skip)):  # pytest.importorskip
        return found[1]
    for _ in range(3):  # pytest raises a skip of its own in place of unittest's
        if isinstance(skip := skip and skip.__context__, ModuleNotFoundError):
            return skip.name
    return None


def _frames_outside_libraries(error: BaseException) -> list[TracebackType]:
    frames, traceback = [], error.__traceback__
    while traceback:
        if not traceback.tb_frame.f_code.co_filename.startswith(_LIBRARIES):
            frames.append(traceback)
        traceback = traceback.tb_next
    return frames


def _passed_through_solution(error: BaseException) -> bool:
    files = [each.tb_frame.f_code.co_filename for each in _frames_outside_libraries(error)]
    return SOLUTION_FILE in files or hasattr(error, "_from_solution")


def is_a_failed_check(error: BaseException) -> bool:
    """Says whether one of the test's own assertions failed, or lacked a name of the solution's."""
    frames = _frames_outside_libraries(error) if isinstance(error, (AssertionError, NameError)) else []
    is_in_test = bool(frames) and frames[-1].tb_frame.f_code.co_filename.startswith("<test")
    return is_in_test and not hasattr(error, "_from_solution")


def _was_asked_for(error: BaseException, endings: frozenset[tuple[int, int]]) -> bool:
    """Looks for the test's own call. After `f = sys.exit`, a call of f leaves no frame of the solution's."""
    frames = _frames_outside_libraries(error)
    if not frames:  # a mark or a decorator raised it
        return True
    code = frames[-1].tb_frame.f_code
    if not code.co_filename.startswith("<test"):
        return code.co_filename.startswith("/")  # one of the problem's files
    return is_at_one(frames[-1], endings)


def solutions_part_in(
    error: BaseException | None, endings: frozenset[tuple[int, int]]
) -> BaseException | None:
    """Returns None if a skip or an exit is the test's own doing, and otherwise the exception to blame.

    A test that skips itself while it handles the solution's exception has been skipped by the solution.
    """
    seen: set[int] = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        is_an_ending = is_a_skip(error) or isinstance(error, SystemExit)
        if _passed_through_solution(error) or (is_an_ending and not _was_asked_for(error, endings)):
            return error
        if isinstance(error, GROUPS):
            return next(filter(None, (solutions_part_in(each, endings) for each in error.exceptions)), None)
        error = error.__context__
    return None
