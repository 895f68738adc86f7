"""Looks at the processes that a test has started."""

import contextlib
import time
from pathlib import Path


def _status(pid):
    """The fields of /proc/PID/stat after the name; for one that has gone, those of a zombie."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", "0"]


def is_running(pid):
    return _status(pid)[0] != "Z"


def children(pid):
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    return [other for other in pids if int(_status(other)[1]) == pid and is_running(other)]


def descendants(pid):
    return [found for child in children(pid) for found in (child, *descendants(child))]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
