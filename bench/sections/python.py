"""How fast Python itself runs in a VM."""

import sys
from collections.abc import Iterator
from pathlib import Path

from ..figure import Figure, geometric_means
from ..harness import (
    HOST_PYTHON,
    PROGRAMS,
    Harness,
    Skipped,
    checked_times,
    expect,
    on_cores,
    run,
    time_processes,
)
from ..programs.compute import WORKLOADS

GROUPBY_ANSWER = str(sum(range(9, 1000, 10)))


def _self_timed(
    harness: Harness, program: Path, argument: str, rounds: int
) -> tuple[list[float], list[float]]:
    """Run a program that prints its time and its answer, in a new VM and in a new python3 by turns."""
    ours, theirs = [], []
    with on_cores(1):
        for _ in range(rounds):
            our_ms, our_answer = run([harness.mayfly, "run", program, argument]).split()
            their_ms, their_answer = run([HOST_PYTHON, "-I", program, argument]).split()
            expect(our_answer, their_answer, f"{program.name} {argument}")
            ours.append(float(our_ms))
            theirs.append(float(their_ms))
    return ours, theirs


def compute(harness: Harness) -> Iterator[Figure]:
    """CPU-bound Python: seven workloads and their geometric mean."""
    figures = []
    for name in WORKLOADS:
        ours, theirs = _self_timed(harness, PROGRAMS / "compute.py", name, harness.count(7))
        figures.append(
            Figure(f"compute-{name}", f"CPU-bound Python: {name}", "ms", ours, "`python3`", theirs)
        )
    yield geometric_means(figures, "compute", "CPU-bound Python, geometric mean", 1)
    yield from figures


def fill(harness: Harness) -> Iterator[Figure]:
    """Filling 256 MiB of new memory."""
    # Where the host is itself a VM, its first touch of a free page can be many times slower.
    _self_timed(harness, PROGRAMS / "fill.py", "256", 3)
    ours, theirs = _self_timed(harness, PROGRAMS / "fill.py", "256", harness.count(15))
    yield Figure("fill", "Filling 256 MiB of new memory", "ms", ours, "`python3`", theirs, 1)


def pandas(harness: Harness) -> Iterator[Figure]:
    """Importing pandas and a small groupby, in the data image."""
    if not (harness.build / "share/mayfly/images/data.image").exists():
        raise Skipped("the data image is not built: run `make data-image`")
    code = (PROGRAMS / "groupby.py").read_text()
    commands = [
        [str(harness.mayfly), "run", "--image", "data", "-c", code],
        [sys.executable, "-I", "-c", code],
    ]
    cold, theirs = time_processes(commands, harness.count(15), GROUPBY_ANSWER)
    with on_cores(1):
        warm = checked_times(harness.jobs(harness.count(200), code, image="data"), GROUPBY_ANSWER)
    yield Figure(
        "pandas-warm", "Warm pandas groupby, import included", "ms", warm, "new `python3`", theirs, 0.05
    )
    yield Figure(
        "pandas-cold", "The groupby as a whole `mayfly run`", "ms", cold, "new `python3`", theirs, 0.5
    )
