"""`mayfly serve`, through HTTP on loopback. The times include the client's, which is Python's http.client."""

import contextlib
import time
from collections.abc import Iterator

from ..figure import Figure
from ..harness import (
    FORK_BASELINE,
    HELLO,
    START_BASELINE,
    Harness,
    checked_times,
    expect,
    forked_jobs,
    settled_available_mib,
    time_processes,
)
from ..server import Server, serving
from .calls import PYTHON_HELLO

IDLE_S = 10
LAST_SAMPLE_S = 7  # by then the server has taken a sandbox's last sample of metrics


@contextlib.contextmanager
def _timed(samples: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    samples.append((time.perf_counter() - start) * 1000)


def serve(harness: Harness) -> Iterator[Figure]:
    """Stateless calls, and creating, pausing and resuming a sandbox."""
    calls: list[float] = []
    created: list[float] = []
    cells: list[float] = []
    paused: list[float] = []
    resumed: list[float] = []
    with serving(harness) as server:
        for _ in range(harness.count(3000)):
            with _timed(calls):
                expect(server.run(HELLO)["stdout"], "2\n", "/v1/run")
        for _ in range(harness.count(50)):
            with _timed(created):
                sandbox = server.create()
                server.execute(sandbox, "kept = 1 + 1; print(kept)", "2")
            with _timed(cells):
                server.execute(sandbox, "print(kept)", "2")
            with _timed(paused):
                server.pause(sandbox)
            with _timed(resumed):
                server.resume(sandbox)
                server.execute(sandbox, "print(kept)", "2")
            server.kill(sandbox)
    forked = checked_times(forked_jobs(harness.count(1000), HELLO))
    [started] = time_processes([PYTHON_HELLO], harness.count(50))
    yield Figure("serve-run", f"`/v1/run` of `{HELLO}`, one at a time", "ms", calls, FORK_BASELINE, forked, 1)
    yield Figure("serve-create", "Create a sandbox and run a cell", "ms", created, START_BASELINE, started, 1)
    yield Figure("serve-cell", "A second cell", "ms", cells, START_BASELINE, started)
    yield Figure("serve-pause", "Pause a small sandbox to disk", "ms", paused, START_BASELINE, started, 3)
    yield Figure("serve-resume", "Resume it and run a cell", "ms", resumed, START_BASELINE, started, 3)


def sandboxes(harness: Harness) -> Iterator[Figure]:
    """The memory and idle CPU of 1,000 live sandboxes that have each run a cell."""
    count = harness.count(1000)
    with serving(harness) as server:
        before_mib = settled_available_mib()
        live = []
        for number in range(count):
            live.append(server.create())
            server.execute(live[-1], f"kept = {number}; print(kept)", str(number))
        each_mib = (before_mib - settled_available_mib()) / count
        time.sleep(LAST_SAMPLE_S)
        before_ms, start = server.cpu_ms_by_process(), time.perf_counter()
        time.sleep(IDLE_S)
        used_ms = sum(ms - before_ms.get(process, 0) for process, ms in server.cpu_ms_by_process().items())
        idle_percent = used_ms / (time.perf_counter() - start) / 10
        for number, sandbox in enumerate(live):
            server.execute(sandbox, "print(kept)", str(number))
    yield Figure(
        "sandbox-memory", f"All-in memory per live sandbox, of {count:,}", "MiB", [each_mib], target=5
    )
    yield Figure("sandbox-idle", "CPU that they and the server use while idle", "% of a core", [idle_percent])


def _mixed_calls(server: Server, count: int) -> None:
    for number in range(count):
        if number % 500 == 0:
            sandbox = server.create()
            server.execute(sandbox, f"kept = {number}", "")
            server.pause(sandbox)
            server.resume(sandbox)
            server.execute(sandbox, "print(kept)", str(number))
            server.kill(sandbox)
        elif number % 500 == 1:
            expect(server.run("while True: pass", timeout=0.02)["status"], "timeout", "a loop")
        elif number % 500 == 2:
            expect(server.run("import ctypes; ctypes.string_at(8)")["status"], "crashed", "a bad address")
        elif number % 100 == 3:
            expect(
                server.run("while True: print('x' * 999)", max_output=99999)["status"],
                "output_limit",
                "a flood",
            )
        elif number % 10 == 4:
            expect(server.run("1 / 0")["error"]["name"], "ZeroDivisionError", "an exception")
        else:
            expect(server.run("print(input())", stdin=str(number))["stdout"], f"{number}\n", "an echo")


def soak(harness: Harness) -> Iterator[Figure]:
    """The server's memory, descriptors and children after 100,000 mixed calls (only when named)."""
    count = harness.count(100_000)
    with serving(harness) as server:
        _mixed_calls(server, count // 10)
        early = server.footprint()
        _mixed_calls(server, count - count // 10)
        late = server.footprint()
    kinds = [("memory", "MiB"), ("descriptors", "open"), ("children", "processes")]
    for (kind, unit), before, after in zip(kinds, early, late, strict=True):
        title = f"The server's {kind} after {count:,} mixed calls"
        yield Figure(f"soak-{kind}", title, unit, [after], "after a tenth of them", [before], 1.1)
