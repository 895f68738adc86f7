"""Ends the process as Python would, but without its shutdown if that would do nothing for the job.

The shutdown frees every module, which writes to most pages of the template. It is needed only by threads
that still run, and by those of the job's objects that have a finalizer. All other objects are frozen.
"""

from __future__ import annotations

import _io
import _thread
import atexit
import gc
import sys
from os import _exit, getpid, kill

from . import channel, failure, native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SIGINT = 2
_GENERATOR: type = type(each for each in "")
_WITHOUT_OUTPUT_BUFFER = {_io.FileIO, _io.BufferedReader, _io.BytesIO, _io.StringIO}
_WITH_OUTPUT_BUFFER = {_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom}
_FIRST_STREAMS = (sys.stdout, sys.stderr)

_flush_c_files: Any = None
_Witness = type("_Witness", (), {})
# One that was made after the freeze is missed if the job freezes its objects too.
_witnesses: list[object] = []


def allow_quick_end() -> None:
    """It needs ctypes, for the files that C code has left unflushed."""
    global _flush_c_files
    _flush_c_files = native.find_function(None, "fflush")


def freeze() -> None:
    """Call it when the runner has made all that lasts."""
    gc.freeze()
    _witnesses.append(_Witness())


def flush_streams() -> bool:
    """The job may have given the first streams a buffer, and then replaced them."""
    flushed = True
    for stream in (getattr(sys, "stdout", None), getattr(sys, "stderr", None), *_FIRST_STREAMS):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            flushed = False
    return flushed


class _LastFlush:
    """Keeps what finalizers print. Python flushes that as it frees the streams, but ours are never freed.

    It goes in the module sys, which the shutdown empties after the job's modules.
    """

    streams = _FIRST_STREAMS

    def __del__(self) -> None:
        for stream in self.streams:
            try:  # noqa: SIM105
                stream.flush()
            except Exception:
                pass


def _has_work_left(value: Any) -> bool:
    kind: type = type(value)
    if kind is _GENERATOR:
        return value.gi_frame is not None
    return kind not in _WITH_OUTPUT_BUFFER or (not value.closed and value.writable())


def _needs_shutdown() -> bool:
    if not _flush_c_files or _thread._count():
        return True
    try:
        objects = gc.get_objects()
        kinds = set(map(type, objects))
        finalized = {kind for kind in kinds - _WITHOUT_OUTPUT_BUFFER if hasattr(kind, "__del__")}
        return _Witness not in kinds or bool(
            finalized and any(_has_work_left(each) for each in objects if type(each) in finalized)
        )
    except Exception:
        return True


def _call(module: str, function: str, what: str) -> None:
    try:
        getattr(sys.modules.get(module) or __import__(module, fromlist=[function]), function)()
    except BaseException as error:
        failure.complain(f"Exception ignored on {what}:", error)


def conclude(status: int, shows_figures: bool) -> int:
    """Ends the process, or else returns the status with which the interpreter must shut down."""
    if sys.modules.get("threading"):
        _call("threading", "_shutdown", "threading shutdown")
    if shows_figures and "matplotlib._pylab_helpers" in sys.modules and channel.is_connected():
        _call("mayfly_guest.figures", "show_open", "drawing an open figure")
    try:  # noqa: SIM105
        atexit._run_exitfuncs()
    except BaseException:  # Python 3.8 and 3.9 raise the last exception that they have printed
        pass
    if not flush_streams() or _needs_shutdown():
        vars(sys)["_last_flush"] = _LastFlush()
        return 128 + _SIGINT if status == failure.INTERRUPTED else status
    _flush_c_files(None)
    if status == failure.INTERRUPTED:
        signals = sys.modules["_signal"]
        signals.signal(_SIGINT, signals.SIG_DFL)
        kill(getpid(), _SIGINT)
        status = 128 + _SIGINT
    _exit(status)
