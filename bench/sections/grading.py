"""The speed of `mayfly grade`. Its times are of the whole process, start and exit included."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..figure import Figure
from ..harness import (
    FORK_BASELINE,
    HELLO,
    HOST_PYTHON,
    PROGRAMS,
    Harness,
    checked_times,
    expect,
    forked_jobs,
    on_cores,
    run,
)

ROWS = 3000
HUMANEVAL_COPIES = 10
PYTEST_ROWS = 200
TRIPLE = "def triple(n):\n    return 3 * n\n"
TRIPLE_TESTS = """\
import pytest
from solution import triple

@pytest.mark.parametrize("n", [0, 4])
def test_triple(n):
    assert triple(n) == 3 * n

def test_none():
    with pytest.raises(TypeError):
        triple(None)
"""


def _write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def grade_seconds(harness: Harness, samples: Path, workers: int, *flags: str | Path) -> float:
    """Time the grading of samples that must all pass."""
    results = harness.scratch / "results.jsonl"
    results.unlink(missing_ok=True)
    start = time.perf_counter()
    output = run([harness.mayfly, "grade", samples, "-o", results, "-j", workers, "--json", *flags])
    seconds = time.perf_counter() - start
    expect(json.loads(output)["passed"], samples.read_bytes().count(b"\n"), "the number of rows that pass")
    return seconds


def hello_rows(harness: Harness, count: int, **check: object) -> Path:
    """Write rows that each print 2. No two are the same, so nothing could be remembered."""
    made = ({"code": f"{HELLO}  # {number}", **(check or {"test": "pass"})} for number in range(count))
    return _write_rows(harness.scratch / f"hello-{count}-{'-'.join(check)}.jsonl", made)


def rows(harness: Harness) -> Iterator[Figure]:
    """One row of `mayfly grade -j 1`, on one core."""
    plain = hello_rows(harness, ROWS)
    compared = hello_rows(harness, ROWS, tests=[{"input": "", "output": "2\n"}])
    plain_ms, compared_ms, forked_ms = [], [], []
    with on_cores(1):
        for _ in range(harness.count(5)):
            plain_ms.append(grade_seconds(harness, plain, 1) * 1000 / ROWS)
            compared_ms.append(grade_seconds(harness, compared, 1) * 1000 / ROWS)
            forked = checked_times(forked_jobs(400, HELLO))
            forked_ms.append(sum(forked) / len(forked))
    title = f"Warm `{HELLO}` as a row of `mayfly grade -j 1`"
    yield Figure("row", title, "ms", plain_ms, FORK_BASELINE, forked_ms, 0.5)
    yield Figure(
        "row-stdio",
        "The same as a test of stdin and stdout",
        "ms",
        compared_ms,
        FORK_BASELINE,
        forked_ms,
        0.5,
    )


def _new_pytest_ms(folder: Path) -> float:
    command = [sys.executable, "-B", "-m", "pytest", "-q", "--disable-plugin-autoload", "-pno:cacheprovider"]
    start = time.perf_counter()
    output = run([*command, "-c", os.devnull, "--rootdir", folder, folder])
    elapsed_ms = (time.perf_counter() - start) * 1000
    expect("3 passed" in output, True, "pytest")
    return elapsed_ms


def pytest_rows(harness: Harness) -> Iterator[Figure]:
    """One row of three pytest tests, on one core, beside a new pytest process."""
    folder = harness.scratch / "pytest"
    folder.mkdir()
    (folder / "solution.py").write_text(TRIPLE)
    (folder / "test_solution.py").write_text(TRIPLE_TESTS)
    made = [{"code": f"{TRIPLE}# {n}", "test": f"{TRIPLE_TESTS}# {n}"} for n in range(PYTEST_ROWS)]
    distinct = _write_rows(harness.scratch / "pytest-distinct.jsonl", made)
    same = _write_rows(harness.scratch / "pytest-same.jsonl", (row | {"test": TRIPLE_TESTS} for row in made))
    grade_seconds(harness, same, 1)  # builds the template
    distinct_ms, same_ms, new_ms = [], [], []
    with on_cores(1):
        for _ in range(harness.count(5)):
            distinct_ms.append(grade_seconds(harness, distinct, 1) * 1000 / PYTEST_ROWS)
            same_ms.append(grade_seconds(harness, same, 1) * 1000 / PYTEST_ROWS)
            new_ms.append(_new_pytest_ms(folder))
    baseline = "a new `python3 -m pytest`"
    yield Figure("row-pytest", "A row of three pytest tests", "ms", distinct_ms, baseline, new_ms, 0.1)
    yield Figure(
        "row-pytest-again", "The same, when its tests were seen before", "ms", same_ms, baseline, new_ms
    )


def _reference_solutions(harness: Harness, copies: int) -> tuple[Path, Path, int]:
    """Return a file of HumanEval's solutions, the file of its problems, and the number of samples."""
    from human_eval.data import HUMAN_EVAL, read_problems

    samples = [
        {"task_id": name, "completion": f"{problem['canonical_solution']}\n# {copy}\n"}
        for copy in range(copies)
        for name, problem in read_problems().items()
    ]
    return _write_rows(harness.scratch / f"humaneval-{copies}.jsonl", samples), Path(HUMAN_EVAL), len(samples)


def humaneval(harness: Harness) -> Iterator[Figure]:
    """HumanEval's reference solutions, beside the human-eval package with as many workers."""
    workers = len(os.sched_getaffinity(0))
    samples, problems, count = _reference_solutions(harness, 2)
    ours, strict, theirs = [], [], []
    for _ in range(harness.count(3)):
        ours.append(count / grade_seconds(harness, samples, workers, "--problems", problems))
        strict.append(count / grade_seconds(harness, samples, workers, "--problems", problems, "--strict"))
        seconds, score = run(
            [sys.executable, "-I", PROGRAMS / "grade_with_human_eval.py", samples, workers]
        ).split()
        expect(float(score), 1.0, "human-eval's pass@1")
        theirs.append(count / float(seconds))
    baseline = f"human-eval, {workers} workers"
    yield Figure(
        "humaneval", "HumanEval's reference solutions", "samples/s", ours, baseline, theirs, 10, True
    )
    yield Figure("strict", "HumanEval with `--strict`", "samples/s", strict, "without it", ours, 0.5, True)


def _plain_seconds(processes: int) -> float:
    """Time a fixed amount of plain computing, shared among that many processes."""
    command = [HOST_PYTHON, "-I", "-c", f"for i in range({30_000_000 // processes}): pass"]
    start = time.perf_counter()
    with ThreadPoolExecutor(processes) as threads:
        list(threads.map(run, [command] * processes))
    return time.perf_counter() - start


def cores(harness: Harness) -> Iterator[Figure]:
    """What a second core gains in grading, beside what it gains two plain processes."""
    samples, problems, _ = _reference_solutions(harness, HUMANEVAL_COPIES)
    ours, theirs = [], []
    for _ in range(harness.count(3)):
        with on_cores(2):
            our_two, their_two = grade_seconds(harness, samples, 2, "--problems", problems), _plain_seconds(2)
        with on_cores(1):
            ours.append(grade_seconds(harness, samples, 1, "--problems", problems) / our_two)
            theirs.append(_plain_seconds(1) / their_two)
    yield Figure("cores", "Gain from a second core", "times", ours, "two plain processes", theirs, 0.85, True)
