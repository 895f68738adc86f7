"""Describes an uncaught exception for the host."""

import os
import traceback

_OWN_FOLDER = os.path.dirname(__file__) + "/"


def _skip_own_frames(error: BaseException) -> None:
    """Start the traceback at the job's first frame, if the runner's Python called it."""
    entry = error.__traceback__
    if entry is None or not entry.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER + "cell.py"):
        return
    while entry is not None and not entry.tb_frame.f_code.co_filename.startswith("<cell "):
        entry = entry.tb_next
    error.__traceback__ = entry


def describe(error: BaseException) -> tuple[str, str, str]:
    """Return the exception's name, its value, and the text that python3 would print."""
    _skip_own_frames(error)
    try:
        # The traceback module adds the name of the image that has a missing module.
        is_missing = type(error) is ModuleNotFoundError
        value = str(traceback.TracebackException(type(error), error, None) if is_missing else error)
    except Exception:
        value = "<exception str() failed>"
    limit = traceback.BUILTIN_EXCEPTION_LIMIT  # type: ignore[attr-defined]
    text = "".join(traceback.format_exception(error, limit=limit))
    return "MemoryError" if isinstance(error, MemoryError) else type(error).__name__, value, text
