"""The sections of the benchmark. Each yields figures; the first line of its docstring is its help."""

from collections.abc import Callable, Iterator

from ..figure import Figure
from ..harness import Harness
from . import (
    calls,
    grading,
    hard_cases,
    images,
    languages,
    linux,
    memory,
    notebooks,
    python,
    repository,
    serving,
    stalls,
)

# Each group is something that a user does, and has a table in docs/performance.md.
GROUPS: dict[str, dict[str, Callable[[Harness], Iterator[Figure]]]] = {
    "Running a short Python program": {
        "warm": calls.warm,
        "cold": calls.cold,
        "rivals": calls.rivals,
        "pandas": python.pandas,
    },
    "Running a longer Python program": {
        "compute": python.compute,
        "fill": python.fill,
        "hard": hard_cases.hard,
    },
    "Grading Python": {
        "rows": grading.rows,
        "pytest": grading.pytest_rows,
        "humaneval": grading.humaneval,
        "cores": grading.cores,
    },
    "Grading other languages, and patches": {
        "tests": languages.tests,
        "compilers": languages.compilers,
        "patch": repository.patch,
    },
    "Running Linux programs": {"linux": linux.linux, "clocks": linux.clocks},
    "Using a large image, or a disk": {"large": images.large, "disk": images.disk},
    "Running many at once": {"memory": memory.memory, "growth": memory.growth},
    "Using the server": {
        "serve": serving.serve,
        "stalls": stalls.stalls,
        "sandboxes": serving.sandboxes,
        "notebooks": notebooks.notebooks,
        "soak": serving.soak,
    },
}
SECTIONS = {name: section for group in GROUPS.values() for name, section in group.items()}
USUAL = [name for name in SECTIONS if name != "soak"]
