"""What a live VM takes of the host's memory, and how costs grow with ten times the work."""

import contextlib
import fcntl
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..figure import Figure
from ..grader import running_grader
from ..harness import HELLO, Harness, checked_times, expect, on_cores, settled_available_mib
from .grading import grade_seconds, hello_rows
from .hard_cases import in_mayfly

KVM_CREATE_VM = 0xAE01
LIVE_VMS = 200
MIB = 1 << 20


def held_mib(harness: Harness, count: int, image: str = "python") -> float:
    """Return the fall in available memory over that many live VMs, each of which has run a job."""
    command = [str(harness.driver), "hold", image, str(count), HELLO]
    readings = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as driver:
        assert driver.stdin and driver.stdout
        for _ in range(2):
            expect(driver.stdout.readline(), b"ready\n", "the driver")
            readings.append(settled_available_mib())
            driver.stdin.write(b"\n")
    return readings[0] - readings[1]


def _empty_mib(count: int) -> float:
    """Return the fall in available memory over that many of KVM's VMs, with no CPU or memory in them."""
    with contextlib.ExitStack() as stack:
        kvm = stack.enter_context(Path("/dev/kvm").open("r+b", buffering=0))
        before = settled_available_mib()
        for _ in range(count):
            stack.callback(os.close, fcntl.ioctl(kvm, KVM_CREATE_VM, 0))
        return before - settled_available_mib()


def memory(harness: Harness) -> Iterator[Figure]:
    """Memory per live VM, counting its process, its guest's pages and the host's kernel."""
    samples = [held_mib(harness, LIVE_VMS) / LIVE_VMS for _ in range(harness.count(3))]
    yield Figure("memory", f"All-in memory per live VM, of {LIVE_VMS}", "MiB", samples, target=3.5)
    samples = [_empty_mib(LIVE_VMS) / LIVE_VMS for _ in range(harness.count(3))]
    yield Figure("memory-empty", "Of that, an empty KVM VM", "MiB", samples)


def _output_ms(harness: Harness, size: int) -> list[float]:
    jobs = harness.jobs(harness.count(20), f"for _ in range({size // 1000}): print('x' * 999)")
    expect({job.output_size for job in jobs}, {size}, "the size of the output")
    return [job.ms for job in jobs]


def _touch_ms(harness: Harness, mib: int) -> list[float]:
    return checked_times(harness.jobs(harness.count(20), f"print(len(b'x' * {mib * MIB}))"), str(mib * MIB))


def _case_ms(harness: Harness, function: str, count: int) -> list[float]:
    results = [in_mayfly(harness, function, count) for _ in range(harness.count(3))]
    expect({output for _, output in results}, {f"{count}\n"}, function)
    return [cpu_ms for cpu_ms, _ in results]


def _tests_ms(harness: Harness, count: int) -> list[float]:
    tests = [{"input": f"{number}\n", "output": f"{number + 1}\n"} for number in range(count)]
    with running_grader(harness) as time_row:
        rows = (
            {"code": f"print(int(input()) + 1)  # {n}", "tests": tests} for n in range(harness.count(3) + 1)
        )
        return [time_row(row) for row in rows][1:]


def growth(harness: Harness) -> Iterator[Figure]:
    """The cost of ten times the VMs, rows, tests, output, memory, threads, mappings, processes and files."""
    few, many = held_mib(harness, 50), held_mib(harness, 500)
    yield Figure("growth-vms", "Memory of 500 live VMs", "MiB", [many], "50 VMs", [few])
    with on_cores(1):
        small, large = (
            [grade_seconds(harness, hello_rows(harness, count), 1) * 1000 for _ in range(harness.count(3))]
            for count in (1000, 10_000)
        )
        yield Figure("growth-rows", "Grading 10,000 rows", "ms", large, "1,000 rows", small)
        small, large = _tests_ms(harness, 500), _tests_ms(harness, 5000)
        yield Figure("growth-tests", "A sample with 5,000 tests", "ms", large, "500 tests", small)
        small, large = _output_ms(harness, 1_000_000), _output_ms(harness, 10_000_000)
        yield Figure("growth-output", "Printing 10 MB", "ms", large, "1 MB", small)
        small, large = _touch_ms(harness, 25), _touch_ms(harness, 250)
        yield Figure("growth-memory", "Touching 250 MiB, reset included", "ms", large, "25 MiB", small)
        for kind, count in (("threads", 400), ("mappings", 4000), ("processes", 100), ("files", 5000)):
            small, large = _case_ms(harness, kind, count), _case_ms(harness, kind, 10 * count)
            yield Figure(
                f"growth-{kind}", f"{10 * count:,} {kind} at once", "ms", large, f"{count:,} {kind}", small
            )
