"""A short cut for calls of a function with plain data, while the two sides share no container.

Such a call is one pickle each way, with none of the wire's bookkeeping. That is right in two cases:

- Its arguments and its answer are scalars, which have no identity to keep.
- It is in a run of literal assertions (literals.py), where the test keeps neither of them.

The calls of a run cross in one message. The solution's side sends each answer as soon as it has it, so the
test still fails at the first wrong one, whatever the later calls do. An answer that is not plain goes over
the wire as usual, and is the last of its run.
"""

from __future__ import annotations

import sys
from _pickle import Pickler, dumps, loads
from _thread import _count as count_other_threads
from io import BytesIO
from types import CodeType, FrameType
from typing import Any, NoReturn

from .literals import Assertions
from .wire import SCALARS, Wire

MARK = b"="  # starts these messages, as no pickle does
NEXT = b""  # stands for a call that has crossed already

_DEPTH = 3  # how many frames above Caller.request is the handle's __call__


def _is_in(script: CodeType, frame: FrameType) -> bool:
    """Says whether only the script's own code stands between a failure in the frame and the job's end."""
    code, outer = frame.f_code, frame.f_back
    return code is script or bool(code.co_filename == script.co_filename and outer and outer.f_code is script)


class Caller:
    """The test's side."""

    def __init__(self) -> None:
        self.script: CodeType | None = None  # the test's code, if any failure in it ends the job
        self.awaited = 0  # how many answers may come in this form
        self._frame_id = 0  # of the frame whose run that is
        self._assertions: Assertions | None = None

    def _run(self, script: CodeType, frame: FrameType, function: object) -> list[tuple[Any, ...]]:
        if not self._assertions or self._assertions.code is not frame.f_code:
            if not _is_in(script, frame):
                return []
            self._assertions = Assertions(frame.f_code)
        if (
            frame.f_lasti not in self._assertions.by_call
            or not _is_in(script, frame)
            or count_other_threads()
        ):
            return []
        return self._assertions.run_from(frame, function)

    def request(
        self, wire: Wire, function: object, arguments: tuple[Any, ...], is_heard: bool
    ) -> bytes | None:
        """Returns the message for a call, or None if it must go over the wire."""
        run = []
        if self.script and (frame := sys._getframe(_DEPTH).f_back):
            if self.awaited:
                return NEXT if id(frame) == self._frame_id else None
            self._frame_id, run = id(frame), self._run(self.script, frame, function)
        if not run and not SCALARS.issuperset(map(type, arguments)):
            return None
        dropped = wire.drop_all()
        if dropped is None:
            return None
        self.awaited = len(run) or 1
        return MARK + dumps((wire.numbers[id(function)], run or [arguments], bool(run), is_heard, dropped), 5)

    def end_run(self) -> None:
        """Call this when an answer comes over the wire. Later runs would most likely be cut short too."""
        if self.awaited > 1:
            self.script = None
        self.awaited = 0


class _Writer(Pickler):
    def reducer_override(self, _: object) -> NoReturn:
        """The pickler handles the built-in types by itself, and asks about all else."""
        raise TypeError("it is not plain data")


def read(wire: Wire, message: bytes) -> tuple[Any, list[tuple[Any, ...]], bool, bool]:
    """Returns the function, each call's arguments, whether they are a run, and whether output is heard."""
    number, calls, is_run, is_heard, dropped = loads(message[len(MARK) :])
    wire.take_dropped(dropped)
    return wire.objects[number], calls, is_run, is_heard


def write(reply: tuple[Any, ...], is_run: bool) -> bytes | None:
    """Returns the message for the solution's reply, or None if it must go over the wire."""
    how, value, *effects = reply
    if how != "return" or effects:
        return None
    if type(value) in SCALARS:
        return MARK + dumps(value, 5)
    if not is_run:
        return None
    file = BytesIO()
    try:
        _Writer(file, 5).dump(value)
    except (TypeError, RecursionError):
        return None
    return MARK + file.getvalue()
