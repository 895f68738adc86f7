"""Looks at the processes that a test has started, and waits for things to happen."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")


def is_alive(pid: int) -> bool:
    """A zombie is not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children(pid: int) -> list[int]:
    """Those of all its threads, with any zombies."""
    found: list[int] = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                found += map(int, listing.read_text().split())
    return found


def live_children(pid: int) -> list[int]:
    return list(filter(is_alive, children(pid)))


def descendants(pid: int) -> list[int]:
    return [found for child in live_children(pid) for found in (child, *descendants(child))]


def eventually(condition: Callable[[], Value], seconds: float = 60) -> Value:
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
