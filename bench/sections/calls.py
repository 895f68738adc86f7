"""What one small call costs: through a warm pool, as a whole process, and in other sandboxes."""

import shutil
import sys
from collections.abc import Iterator

from ..figure import Figure
from ..harness import (
    FORK_BASELINE,
    HELLO,
    HOST_PYTHON,
    START_BASELINE,
    Command,
    Failed,
    Harness,
    Skipped,
    checked_times,
    forked_jobs,
    on_cores,
    run,
    time_processes,
)

GREEDY = "kept = [bytes(1000) + b'x' for _ in range(20_000)]; print(1+1)"  # About 20 MiB of small objects.
PYTHON_HELLO = [HOST_PYTHON, "-I", "-c", HELLO]


def warm(harness: Harness) -> Iterator[Figure]:
    """A call through the pool on one core: reused, in a fresh VM, and after a greedy job."""
    reused: list[float] = []
    forked: list[float] = []
    with on_cores(1):
        for _ in range(harness.count(5)):
            reused += checked_times(harness.jobs(1000, HELLO))
            forked += checked_times(forked_jobs(200, HELLO))
        fresh = checked_times(harness.jobs(harness.count(100), HELLO, mode="fresh"))
        mixed = checked_times(harness.jobs(harness.count(50), GREEDY, HELLO, HELLO))
        forked_greedy = checked_times(forked_jobs(harness.count(50), GREEDY))
    yield Figure("warm", f"Warm `{HELLO}` through the pool", "ms", reused, FORK_BASELINE, forked, 0.1)
    yield Figure("fresh", "The same with `--fresh-vm`", "ms", fresh, FORK_BASELINE, forked)
    yield Figure(
        "greedy", "A job that grows its heap by 20 MiB", "ms", mixed[::3], FORK_BASELINE, forked_greedy
    )
    yield Figure(
        "after-greedy", "The next job, which waits for that reset", "ms", mixed[1::3], FORK_BASELINE, forked
    )
    yield Figure("second-after-greedy", "The job after that", "ms", mixed[2::3], FORK_BASELINE, forked)


def cold(harness: Harness) -> Iterator[Figure]:
    """The whole `mayfly run` process, with its snapshot on disk."""
    ours, theirs = time_processes([[harness.mayfly, "run", "-c", HELLO], PYTHON_HELLO], harness.count(200))
    yield Figure("cold", "Whole `mayfly run` process", "ms", ours, START_BASELINE, theirs, 0.5)


def _installed_rivals(harness: Harness) -> Iterator[tuple[str, Command]]:
    if bwrap := shutil.which("bwrap"):
        options = "--unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/lib /lib"
        options += " --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp"
        yield "bubblewrap", [bwrap, *options.split(), *PYTHON_HELLO]
    if runsc := shutil.which("runsc"):
        state = harness.scratch / "runsc"
        yield "gVisor", [runsc, "--rootless", "--network=none", "--root", state, "do", *PYTHON_HELLO]


def rivals(harness: Harness) -> Iterator[Figure]:
    """The whole `mayfly run` process beside python3 in bubblewrap and in gVisor, where installed."""
    installed = list(_installed_rivals(harness))
    if not installed:
        raise Skipped("neither bwrap nor runsc is installed")
    for name, command in installed:
        try:
            run(command)
        except Failed as failure:
            print(f"{name} does not work here: {failure}", file=sys.stderr)
            continue
        ours, theirs = time_processes([[harness.mayfly, "run", "-c", HELLO], command], harness.count(30))
        yield Figure(name.lower(), f"The same beside {name}", "ms", ours, f"`python3` in {name}", theirs)
