"""What the sections share: running and timing programs, pinning them to a core, reading the host's memory."""

import contextlib
import os
import subprocess
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

HOST_PYTHON = "/usr/bin/python3"
PROGRAMS = Path(__file__).parent / "programs"
HELLO = "print(1+1)"
FORK_BASELINE = "warm `python3`, `fork()` per job"
START_BASELINE = "`python3 -I -c`"

Command = Sequence[str | Path | int]


class Skipped(Exception):
    """A section cannot run on this machine."""


class Failed(Exception):
    """A program failed or gave a wrong answer, so its time means nothing."""


def expect(actual: object, expected: object, what: str) -> None:
    """Fail unless the two are equal."""
    if actual != expected:
        raise Failed(f"{what} gave {actual!r:.1000}, not {expected!r:.1000}")


def run(command: Command, stdin: str = "") -> str:
    """Return the output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"{words[0]} exited with {done.returncode}: {(done.stderr or done.stdout)[-1000:]}")
    return done.stdout


def time_process(command: Command, expected: str) -> float:
    """Return the milliseconds from a process's start until it is reaped and its output has ended."""
    words = [str(word) for word in command]
    reader, writer = os.pipe()
    actions = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, writer, 1)]
    environment = dict(os.environb)
    with open(reader) as pipe:
        start = time.perf_counter()
        child = os.posix_spawn(words[0], words, environment, file_actions=actions)
        os.close(writer)
        output = pipe.read()
        status = os.waitpid(child, 0)[1]
        elapsed_ms = (time.perf_counter() - start) * 1000
    expect((status, output.strip()), (0, expected), words[0])
    return elapsed_ms


def time_processes(commands: Sequence[Command], rounds: int, expected: str = "2") -> list[list[float]]:
    """Time the commands in turn, so that noise falls on all alike. A first round warms the caches."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds + 1):
        for command, samples in zip(commands, times, strict=True):
            samples.append(time_process(command, expected))
            time.sleep(0.01)  # A VM is torn down after its command has ended: keep that off the next one.
    return [samples[1:] for samples in times]


@dataclass
class Job:
    """One line from the driver or the fork server."""

    ms: float
    output_size: int
    first_line: str


def read_jobs(command: Command) -> list[Job]:
    """Run the driver or the fork server."""
    lines = (line.split(" ", 2) for line in run(command).splitlines())
    return [Job(int(ns) / 1e6, int(size), first_line) for ns, size, first_line in lines]


def checked_times(jobs: list[Job], expected: str = "2") -> list[float]:
    """Return the times of jobs that must all have printed the same line."""
    expect({job.first_line for job in jobs}, {expected}, "a job")
    return [job.ms for job in jobs]


def forked_jobs(rounds: int, *programs: str) -> list[Job]:
    """Run the programs in turn in the baseline, after a few rounds to warm it."""
    jobs = read_jobs([HOST_PYTHON, "-I", PROGRAMS / "fork_server.py", rounds + 3, *programs])
    return jobs[3 * len(programs) :]


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confine this process, and those that it starts, to that many cores."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < count:
        raise Skipped(f"it needs {count} cores")
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def available_mib() -> float:
    """Return MemAvailable, with the free pages that it omits because they are on a core's own list."""
    lines = Path("/proc/meminfo").read_text().splitlines()
    kib = next(int(line.split()[1]) for line in lines if line.startswith("MemAvailable:"))
    lines = Path("/proc/zoneinfo").read_text().splitlines()
    listed_pages = sum(int(line.split()[1]) for line in lines if line.split()[:1] == ["count:"])
    return kib / 1024 + listed_pages / 256


def settled_available_mib() -> float:
    """Return available_mib once earlier VMs have been torn down, or after ten seconds."""
    current = available_mib()
    for _ in range(20):
        time.sleep(0.5)
        previous, current = current, available_mib()
        if abs(current - previous) < 2:
            break
    return current


@dataclass(frozen=True)
class Harness:
    """The build under test, and what the command line asked for."""

    build: Path
    home: Path
    scratch: Path
    effort: float
    only: tuple[str, ...] = ()
    rivals: bool = True

    @property
    def mayfly(self) -> Path:
        """The command."""
        return self.build / "bin" / "mayfly"

    @property
    def driver(self) -> Path:
        """The program built from driver.c."""
        return self.build / "bench" / "driver"

    def count(self, usual: int) -> int:
        """Scale a number of samples by the effort."""
        return max(1, round(usual * self.effort))

    def chosen(self, names: Collection[str]) -> list[str]:
        """Return those of a section's workloads that --only leaves."""
        if left := [name for name in names if not self.only or name in self.only]:
            return left
        raise Skipped(f"--only names none of {', '.join(names)}")

    def jobs(self, rounds: int, *programs: str, mode: str = "reuse", image: str = "python") -> list[Job]:
        """Run the programs in turn through a pool, after a few rounds to warm it."""
        return read_jobs([self.driver, mode, image, rounds + 3, *programs])[3 * len(programs) :]
