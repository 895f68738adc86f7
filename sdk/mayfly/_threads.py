"""The threads on which asyncio's calls wait.

The loop's own executor has so few that quick calls would wait for slow ones. Here each call has a thread at
once, until the calls' connections would take too many of the process's descriptors. Later calls then queue.
"""

import os
import resource
import threading
from collections import deque
from collections.abc import Callable

_THREADS_MAX = 4096  # as many calls as a server queues by default


def _allowed_count() -> int:
    """A quarter of the descriptors are left to the rest of the program."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _THREADS_MAX if limit == resource.RLIM_INFINITY else min(limit * 3 // 4, _THREADS_MAX)


class _Threads:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[Callable[[], None]] = deque()
        self._count = 0

    def _take(self) -> Callable[[], None] | None:
        with self._lock:
            if self._queue:
                return self._queue.popleft()
            self._count -= 1
            return None

    def _serve(self) -> None:
        while work := self._take():
            work()

    def submit(self, work: Callable[[], None]) -> None:
        """`work` must raise nothing."""
        with self._lock:
            if self._count < _allowed_count():
                try:
                    threading.Thread(target=self._serve, name="mayfly", daemon=True).start()
                    self._count += 1
                except RuntimeError:  # the process may have no more threads
                    if not self._count:
                        raise
            self._queue.append(work)


_threads = _Threads()
os.register_at_fork(after_in_child=_threads.reset)
submit = _threads.submit
