"""Reports uncaught exceptions, even where the job has left no memory or has broken the traceback module."""

from __future__ import annotations

import sys

from . import channel

INTERRUPTED = -1  # in place of a status: the process is to end by SIGINT

_DEFAULT_HOOK = sys.__excepthook__


def without_own_frames(error: BaseException) -> BaseException:
    entry = error.__traceback__
    while entry and entry.tb_frame.f_globals.get("__package__") == __package__:
        entry = entry.tb_next
    return BaseException.with_traceback(error, entry)


def send(error: BaseException) -> str | None:
    """Tells the host, and returns the text that Python would print, if that could be made."""
    text = None
    try:
        module = sys.modules.get("mayfly_guest.failure") or __import__("mayfly_guest.failure").failure
        name, value, text = module.describe(without_own_frames(error))
    except BaseException:
        name, value = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__, ""
    try:
        channel.send(
            b"exception", *[each.encode("utf-8", "backslashreplace") for each in (name, value, text or "")]
        )
    except (OSError, MemoryError):
        return text
    return text


def _write(text: object, end: str = "") -> bool:
    try:
        sys.stderr.write(f"{text!s}{end}")
    except BaseException:
        return False
    return True


def _status_of_exit(error: SystemExit) -> int:
    code = error.code
    if code is None:
        return 0
    if isinstance(code, int):
        return code & 0xFF if -(1 << 63) <= code < 1 << 63 else 0xFF
    _write(code, "\n")
    return 1


def complain(heading: str, error: BaseException) -> None:
    _write(heading, "\n")
    _DEFAULT_HOOK(type(error), without_own_frames(error), error.__traceback__)


def handle(error: BaseException) -> int:
    """Does what Python does with an uncaught exception, tells the host, and returns the exit status."""
    if isinstance(error, SystemExit):
        return _status_of_exit(error)
    text = send(error)
    vars(sys).update(last_type=type(error), last_value=error, last_traceback=error.__traceback__)
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    hook = getattr(sys, "excepthook", _DEFAULT_HOOK)
    # Formatting a traceback is slow, so the default hook's is not made twice.
    if hook is not _DEFAULT_HOOK or text is None or not _write(text):
        try:
            hook(type(error), error, error.__traceback__)
        except SystemExit as exit:
            return _status_of_exit(exit)
        except BaseException as second:
            complain("Error in sys.excepthook:", second)
            complain("\nOriginal exception was:", error)
    return INTERRUPTED if type(error) is KeyboardInterrupt else 1
