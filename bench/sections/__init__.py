"""The sections of the benchmark. Each yields figures; the first line of its docstring is its help."""

from collections.abc import Callable, Iterator

from ..figure import Figure
from ..harness import Harness
from . import calls, grading, images, linux, memory, python, serving, stalls

SECTIONS: dict[str, Callable[[Harness], Iterator[Figure]]] = {
    "warm": calls.warm,
    "cold": calls.cold,
    "rows": grading.rows,
    "pytest": grading.pytest_rows,
    "humaneval": grading.humaneval,
    "cores": grading.cores,
    "compute": python.compute,
    "fill": python.fill,
    "pandas": python.pandas,
    "linux": linux.linux,
    "clocks": linux.clocks,
    "memory": memory.memory,
    "growth": memory.growth,
    "large": images.large,
    "disk": images.disk,
    "rivals": calls.rivals,
    "serve": serving.serve,
    "stalls": stalls.stalls,
    "sandboxes": serving.sandboxes,
    "soak": serving.soak,
}
ONLY_WHEN_NAMED = {"soak"}
