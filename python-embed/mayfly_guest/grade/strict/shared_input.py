"""Lets a solution and its test read one stdin between them, as one program would.

Each VM has its own copy of the input. Only the place that has been reached crosses, so a solution cannot
change what the test reads.
"""

from __future__ import annotations

import os
import sys
from typing import Any

from ...versions import open_nameless_file

_stream: Any = None
_size = 0
_known = 0  # the place that both sides know


def start() -> None:
    """Turns stdin into a file, in which a place can be told and set. Nothing may have read it yet."""
    global _stream, _size
    data = b"".join(iter(lambda: os.read(0, 1 << 20), b""))
    if not data:
        return
    with open(open_nameless_file("stdin"), "wb") as file:
        file.write(data)
        file.seek(0)
        os.dup2(file.fileno(), 0)
    _size, old = len(data), sys.stdin
    _stream = open(0, encoding=old.encoding, errors=old.errors, newline="\n", closefd=False)  # noqa: SIM115
    vars(sys).update(stdin=_stream, __stdin__=_stream)


def is_shared() -> bool:
    return _stream is not None


def _place() -> int:
    try:
        try:
            return int(_stream.tell())
        except OSError:  # a loop over the lines has switched `tell` off
            place = _size - len(_stream.read().encode(_stream.encoding, _stream.errors))
            return int(_stream.seek(place))
    except (OSError, ValueError):  # it is closed, as after `open(0).read()`
        return _size


def changes() -> list[tuple[str, int]]:
    global _known
    before, _known = _known, _place()
    return [("stdin", _known)] if _known != before else []


def move(place: int) -> None:
    global _known
    _known = max(0, min(int.__int__(place), _size))
    if _known != _place():
        try:
            _stream.seek(_known)
        except (OSError, ValueError):
            _known = _size
