"""Says in a failure's message when strict grading may be its cause. The exception itself is left as it is."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from ..places import LIBRARIES
from ..replies import sources

_NOTE = "_strict_note"

given_names: set[str] = (
    set()
)  # of the classes of the objects that the test has passed, and that are no copies
_notes: dict[tuple[CodeType, int], str] = {}  # by the test's line that a rule was applied to


def _is_the_tests(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith(("<test", "<problem", "/home/")) and not file.startswith(LIBRARIES)


def note_here(text: str) -> None:
    """The text is shown if the line of the test that is now running fails."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_the_tests(frame):
        frame = frame.f_back
    if frame:
        _notes[frame.f_code, frame.f_lineno] = text


def note_on(error: BaseException, text: str) -> None:
    vars(error)[_NOTE] = text


def _places(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    traceback = error.__traceback__
    while traceback:
        yield traceback.tb_frame, traceback.tb_lineno
        traceback = traceback.tb_next


def _is_a_handle(value: object) -> bool:
    """isinstance would ask the solution."""
    return any(base.__module__ == f"{__package__}.handles" for base in type(value).__mro__)


def _about_the_tests_objects(error: BaseException, message: str) -> str:
    if "pickle" in message.lower() and "mayfly_guest" in message:
        return "a function or object of the test's cannot be sent to another process"
    if isinstance(error, (TypeError, AttributeError)) and given_names.intersection(
        re.findall(r"\w+", message)
    ):
        return "the solution has only a stand-in for an object that the test passed"
    return ""


def _about_handles(error: BaseException, places: list[tuple[FrameType, int]]) -> str:
    frame, line = places[-1]
    if isinstance(error, (TypeError, AttributeError, ValueError, OSError)) and not _is_the_tests(frame):
        in_libraries = (each for each, _ in places if "/mayfly_guest/" not in each.f_code.co_filename)
        values = (
            value for each in in_libraries if not _is_the_tests(each) for value in each.f_locals.values()
        )
        if any(map(_is_a_handle, values)):
            return "a library was given a handle in place of the solution's object"
    for frame, line in places:
        text = b"".join(sources.get(frame.f_code.co_filename, b"").splitlines()[line - 1 : line])
        if re.search(rb"inspect\.|iscoroutinefunction|FunctionType", text):
            return "the test inspects a handle, and not the solution's own object"
    return ""


def explain(error: BaseException, message: str) -> str:
    """Returns what to add to the message."""
    places = list(_places(error))
    if "--strict" in message or not places:
        return ""
    noted = (_notes.get((frame.f_code, line)) for frame, line in places)
    note = vars(error).get(_NOTE) or next(filter(None, noted), "")
    if not note and hasattr(error, "_from_solution"):
        note = _about_the_tests_objects(error, message)
    elif not note:
        note = _about_handles(error, places)
    return note and f"under --strict, {note}"
