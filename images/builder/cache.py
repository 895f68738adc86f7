"""The build cache's place, and the locks that let many builds use it at once."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from .report import progress


def cache_folder() -> Path:
    """Return the absolute path of the cache, which need not exist yet."""
    if chosen := os.environ.get("MAYFLY_BUILD_CACHE"):
        return Path(chosen).resolve()
    return (Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mayfly-build").resolve()


@contextlib.contextmanager
def locked(cache: Path, name: str) -> Iterator[int]:
    """Hold the lock called name, and yield its descriptor.

    A child that inherits the descriptor holds the lock too, so the compilers that outlive a killed build
    finish before the next build clears their folder.
    """
    path = cache / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("WAIT", f"{name}: another build is making it")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()
