"""The things that Python programs do which are hardest for a VM. Times are CPU time, children included."""

import ast
import json
import resource
from collections.abc import Iterator
from dataclasses import replace

from ..figure import Figure
from ..harness import HOST_PYTHON, PROGRAMS, Command, Harness, expect, on_cores, run

PROGRAM = PROGRAMS / "hard_cases.py"

# Each name is a function of the program, and its argument.
IN_ONE_PROCESS = {
    "print_numbers:300000": "Printing 300,000 numbers",
    "write_lines:500000": "500,000 short writes to `sys.stdout`",
    "print_stars:300000": "300,000 prints of one character",
    "threads:1000": "1,000 waiting threads",
    "threads:4000": "4,000 waiting threads",
    "search_backwards:500": "`rfind` in 1 MB, 500 times",
    "compare_wide:2000": "Comparing 250,000 emoji, 2,000 times",
    "grow_buffers:100": "Growing a `BytesIO` to 6 MB, 100 times",
    "large_blocks:50": "Making 20 MiB of bytes, 50 times",
    "touch_at_random:64": "Touching 64 MiB in random order",
    "mappings:10000": "10,000 mappings",
    "mappings:40000": "40,000 mappings",
    "sleeps:2000": "2,000 sleeps of 0.1 ms",
    "recursion:500000": "Recursion 500,000 deep",
    "large_reads:3000": "3,000 reads of one byte into 32 MiB",
}
FORKING = {
    "ping_pong:10000": "10,000 round trips between two processes",
    "pipeline:50": "50 MiB through a shell's pipeline",
    "forks:150": "150 forks",
    "copy_on_write:1000000": "A forked child visits a million strings",
    "shells:60": "60 calls of `os.system`",
    "pool_map:200000": "`Pool.map` over 200,000 numbers",
    "pool_results:10": "`Pool.map` with two results of 10 MiB",
}


def _alone(function: str) -> str:
    """Return the program without its other cases, which would take a short one's time to compile."""
    module = ast.parse(PROGRAM.read_text())
    wanted = (function, "_in_child")
    module.body = [
        node for node in module.body if not isinstance(node, ast.FunctionDef) or node.name in wanted
    ]
    return ast.unparse(module)


def in_mayfly(harness: Harness, function: str, size: int | str) -> tuple[float, str]:
    """Return a case's milliseconds in a new VM, and its output."""
    limits: Command = ["--memory", 1200, "--max-processes", 2000]
    result = json.loads(
        run([harness.mayfly, "run", "--json", *limits, "-c", _alone(function), function, size])
    )
    expect((result["status"], result["stderr"]), ("ok", ""), function)
    return result["cpu_ms"], result["stdout"]


def _on_host(function: str, size: str) -> tuple[float, str]:
    command = [HOST_PYTHON, "-I", "-c", _alone(function), function, size]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000, output


def _measure(harness: Harness, name: str, title: str) -> Figure:
    ours, theirs = [], []
    with on_cores(1):
        for _ in range(harness.count(3)):
            our_ms, our_output = in_mayfly(harness, *name.split(":"))
            their_ms, their_output = _on_host(*name.split(":"))
            expect(our_output, their_output, name)
            ours.append(our_ms)
            theirs.append(their_ms)
    return Figure(f"hard-{name}", title, "ms", ours, "`python3`", theirs)


def worst_of(figures: list[Figure], key: str, kind: str, target: float) -> Figure:
    """Return the figure with the highest score, held to the target that is for them all."""
    worst = max(figures, key=lambda figure: figure.record()["score"])
    return replace(worst, key=key, title=f"{worst.title} (the worst {kind})", target=target)


def hard(harness: Harness) -> Iterator[Figure]:
    """What is hardest for a VM: printing, forks, pipes, many threads and mappings, large blocks."""
    chosen = harness.chosen(IN_ONE_PROCESS | FORKING)
    for cases, key, kind, target in (
        (IN_ONE_PROCESS, "hard", "without a fork", 3),
        (FORKING, "hard-fork", "with a fork", 4),
    ):
        figures = [_measure(harness, name, title) for name, title in cases.items() if name in chosen]
        if len(figures) == len(cases):
            worst = worst_of(figures, key, kind, target)
            figures = [worst, *(figure for figure in figures if figure.samples is not worst.samples)]
        yield from figures
