"""Ends a job with a message to the host, and describes failures briefly.

The traceback module would cost more than most samples do, so tracebacks are put together here.
"""

from __future__ import annotations

from collections.abc import Callable
from os import _exit
from types import TracebackType
from typing import NoReturn

from _mayfly import send

SOLUTION_FILE = "<string>"  # as human-eval has it: the name shows in a SyntaxError's message
TEST_FILE = "<test>"

_TEXT_MAX = 1000
_FRAMES_MAX = 6

sources = {SOLUTION_FILE: b"", TEST_FILE: b""}
explainers: list[Callable[[BaseException, str], str]] = []  # each may have a remark on a failure's message


class NotPlainError(Exception):
    """A value cannot leave the VM, so it cannot be the right answer."""


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def brief(text: str) -> bytes:
    return text[:_TEXT_MAX].encode("utf-8", "backslashreplace")


def finish(*fields: bytes) -> NoReturn:
    send(*fields)
    _exit(0)


def message_of(error: BaseException) -> bytes:
    try:
        return brief(str(error))
    except BaseException:
        return b"(the exception cannot be printed)"


def _format_frames(traceback: TracebackType | None) -> bytes:
    frames = []
    while traceback:
        frames.append(traceback)
        traceback = traceback.tb_next
    lines: list[bytes] = []
    for frame in reversed(frames):
        code = frame.tb_frame.f_code
        if code.co_filename not in sources:
            continue
        number = frame.tb_lineno or 0
        place = brief(f'File "{code.co_filename}", line {number}, in {code.co_name}')
        text = b"".join(sources[code.co_filename].splitlines()[number - 1 : number])
        lines.append(b"%s\n    %s\n" % (place, text.strip()[:200]))
        if len(lines) == _FRAMES_MAX:
            break
    return b"".join(reversed(lines))


def describe(error: BaseException, verdict: bytes = b"runtime_error") -> list[bytes]:
    """Returns the fields of a "failed" message: verdict, exception, message, traceback and missing module."""
    if isinstance(error, MemoryError):
        return [b"memory_limit", b"MemoryError", b"", b"", b""]
    if isinstance(error, NotPlainError):
        return [b"wrong_answer", b"", message_of(error), b"", b""]
    module = error.name if isinstance(error, ModuleNotFoundError) else None
    name, message = brief(type(error).__name__), message_of(error)
    for explain in explainers:
        if remark := brief(explain(error, message.decode())):
            message = b"%s (%s)" % (brief(message.decode()[: _TEXT_MAX // 2]), remark) if message else remark
    return [verdict, name, message, _format_frames(error.__traceback__), brief(module or "")]


def fail(error: BaseException, verdict: bytes = b"runtime_error") -> NoReturn:
    finish(b"failed", *describe(error, verdict))
