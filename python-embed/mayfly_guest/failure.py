"""Describes an uncaught exception for the host."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import traceback

_OWN_FOLDER = os.path.dirname(__file__) + "/"
_CELL_NAMES = ("<cell ", "<ipython-input-")

_remembered: list[tuple[BaseException, str]] = []


def remember(error: BaseException, text: str) -> None:
    """Give the traceback of the exception that is about to be described."""
    _remembered[:] = [(error, text)]


def has_group(error: BaseException | None) -> bool:
    """Return whether it is a group of exceptions, or was raised while one was being handled."""
    seen = set()
    while sys.version_info >= (3, 11) and error is not None and id(error) not in seen:
        if isinstance(error, BaseExceptionGroup):  # noqa: F821
            return True
        seen.add(id(error))
        error = error.__context__
    return False


def _skip_own_frames(error: BaseException) -> bool:
    """Start the traceback at the cell's first frame, and return whether the error is a cell's."""
    entry = error.__traceback__
    first = entry.tb_frame.f_code.co_filename if entry else ""
    if not first.startswith(_OWN_FOLDER + "cell.py") and not first.endswith("/core/interactiveshell.py"):
        return False
    while entry is not None and not entry.tb_frame.f_code.co_filename.startswith(_CELL_NAMES):
        entry = entry.tb_next
    error.__traceback__ = entry
    return True


def _format(error: BaseException, is_a_cells: bool) -> str:
    if sys.version_info >= (3, 13):
        limit = traceback.BUILTIN_EXCEPTION_LIMIT  # type: ignore[attr-defined]
        return "".join(traceback.format_exception(error, limit=limit))
    if is_a_cells:
        return "".join(traceback.format_exception(type(error), error, error.__traceback__))
    # An older Python prints with C code of its own, whose words differ, and which cannot find a cell's lines.
    with contextlib.redirect_stderr(io.StringIO()) as text:
        sys.__excepthook__(type(error), error, error.__traceback__)
    return text.getvalue()


def describe(error: BaseException) -> tuple[str, str, str]:
    """Return the exception's name, its value, and the text that python3 would print."""
    is_a_cells = _skip_own_frames(error)
    try:
        # The traceback module adds the name of the image that has a missing module.
        is_missing = type(error) is ModuleNotFoundError
        value = str(traceback.TracebackException(type(error), error, None) if is_missing else error)
    except Exception:
        value = "<exception str() failed>"
    known, text = _remembered.pop() if _remembered else (None, "")
    if known is not error:
        text = _format(error, is_a_cells)
    return "MemoryError" if isinstance(error, MemoryError) else type(error).__name__, value, text
