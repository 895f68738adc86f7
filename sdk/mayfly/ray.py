"""Grades and checks across a Ray cluster. Needs the extra `ray`, and Mayfly with KVM on every node.

The rows are cut into batches, and each is a Ray task that runs the `mayfly` command on its node. A row's seed
follows from its place in the whole input, so the results do not depend on where, or how often, a batch ran.
"""

from __future__ import annotations

import collections
import contextlib
import gzip
import itertools
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _places
from ._calls import as_list, batches, has_line
from ._errors import Error
from ._http import encode
from ._problems import TRIALS, answer_texts, mark_repeats, problem_row

try:
    import ray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "mayfly.ray needs: pip install 'mayfly-sandbox[ray]'", name=error.name
    ) from error

if TYPE_CHECKING:
    from ray.data import Dataset

__all__ = ["check", "grade", "grade_answers"]

_EXIT_USAGE = 2
_BATCHES_AHEAD_PER_TASK = 4  # so that one slow batch does not idle the cluster
_PARQUET_BATCH_ROWS = 16  # one row's tests can be many megabytes
_LIST_OF_ROWS = re.compile(rb"\s*\[(?!\s*\")")
_OWN_FLAGS = (
    "-o",
    "--output",
    "--first-index",
    "--json",
    "--resume",
    "--report",
    "--problems",
    "-j",
    "--jobs",
)


def _run_batch(
    verb: str, rows: list[bytes], first_index: int, problems: bytes | None, flags: list[str]
) -> list[Any]:
    with contextlib.ExitStack() as stack:
        command = [_places.command(), verb, "-", "-o", "-", "--first-index", str(first_index), *flags]
        inherited = []
        if problems is not None:
            file = stack.enter_context(tempfile.TemporaryFile())  # nameless, so a killed node leaves nothing
            file.write(problems)
            file.flush()
            inherited.append(file.fileno())
            command += ["--problems", f"/proc/self/fd/{file.fileno()}"]
        done = subprocess.run(command, input=b"\n".join(rows), capture_output=True, pass_fds=inherited)

    cause = done.stderr.decode(errors="replace").strip()
    if done.returncode == _EXIT_USAGE:
        raise ValueError(cause)
    if done.returncode not in (0, 1):
        raise Error(f"mayfly {verb} ended with status {done.returncode}: {cause}")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    if len(results) < len(rows):
        raise Error(f"mayfly {verb} gave {len(results)} results for {len(rows)} rows: {cause}")
    for result in results:
        for outcome in [result] if verb == "grade" else [result[trial] for trial in TRIALS]:
            if outcome and outcome["verdict"] == "grader_error":
                raise Error(outcome["failure"]["message"])
    return results


def _read_parquet(path: str | os.PathLike[str]) -> Iterator[bytes]:
    from pyarrow import parquet  # Ray's datasets need it too

    with parquet.ParquetFile(path) as file:
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS):
            yield from map(encode, batch.to_pylist(maps_as_pydicts="lossy"))


def _read_file(path: str | os.PathLike[str]) -> Iterator[tuple[int, bytes]]:
    """Each row with its number. Lines are passed on unread, so that a bad one is an invalid row."""
    with open(path, "rb") as raw:
        if raw.peek(4).startswith(b"PAR1"):
            yield from enumerate(_read_parquet(path), 1)
            return
        file: Iterable[bytes] = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        lines = ((number, line.rstrip(b"\r\n")) for number, line in enumerate(file, 1) if line.strip())
        for number, line in lines:
            if line.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"["):
                array = json.loads(b"\n".join([line, *(rest for _, rest in lines)]))
                yield from enumerate(map(encode, array), 1)
            else:
                yield number, line
                yield from lines


def _read(samples: Any, as_row: Callable[[Any], Any] = lambda row: row) -> Iterator[tuple[int, bytes]]:
    if isinstance(samples, str | os.PathLike):
        return _read_file(samples)
    if hasattr(samples, "iter_rows"):
        samples.context.execution_options.preserve_order = True
        samples = samples.iter_rows()
    return enumerate((encode(as_row(row)) for row in samples), 1)


def _numbered_batches(
    rows: Iterator[tuple[int, bytes]], size: int
) -> Iterator[tuple[list[int], list[bytes]]]:
    numbered, plain = itertools.tee(rows)
    # At the start of a batch, a row that is a list, unless of texts, would be taken for the list of all rows.
    for batch in batches((b"0" if _LIST_OF_ROWS.match(row) else row for _, row in plain), size):
        yield [number for number, _ in itertools.islice(numbered, len(batch))], batch


def _collect(numbers: list[int], reference: Any) -> Iterator[dict[str, Any]]:
    for result in ray.get(reference):
        if has_line(result):
            result["line"] = numbers[result["line"] - 1]
        yield result


def _distribute(
    verb: str,
    rows: Iterator[tuple[int, bytes]],
    problems: bytes | None,
    *,
    flags: Sequence[str] = (),
    batch_size: int = 256,
    jobs: int = 1,
    max_retries: int = 3,
) -> Iterator[dict[str, Any]]:
    words = [str(word) for word in as_list("flags", flags) or []]
    for word in words:
        if word.partition("=")[0] in _OWN_FLAGS:
            raise ValueError(f"`flags` cannot hold {word}")
    if batch_size < 1 or jobs < 1:
        raise ValueError("`batch_size` and `jobs` must be at least 1")
    words += ["--jobs", str(jobs)]
    shared_problems: Any = None if problems is None else ray.put(problems)
    faults: Any = [Error]  # Ray takes a list here, though its annotation says bool
    task = ray.remote(num_cpus=jobs, max_retries=max_retries, retry_exceptions=faults)(_run_batch)

    # Tasks that nobody waits for any more run to their end: ray.cancel can abort the driver of Ray 2.61.
    def results() -> Iterator[dict[str, Any]]:
        pending: collections.deque[tuple[list[int], Any]] = collections.deque()
        first_index = 0
        for numbers, batch in _numbered_batches(rows, batch_size):
            pending.append((numbers, task.remote(verb, batch, first_index, shared_problems, words)))
            first_index += len(batch)
            tasks = max(1, ray.cluster_resources().get("CPU", 0) // jobs)
            while len(pending) >= tasks * _BATCHES_AHEAD_PER_TASK:
                yield from _collect(*pending.popleft())
        while pending:
            yield from _collect(*pending.popleft())

    return results()


def grade(
    samples: str | os.PathLike[str] | Dataset | Iterable[Mapping[str, Any]],
    *,
    problems: str | os.PathLike[str] | None = None,
    flags: Sequence[str] = (),
    batch_size: int = 256,
    jobs: int = 1,
    max_retries: int = 3,
) -> Iterator[dict[str, Any]]:
    """Yields the result rows of `mayfly grade SAMPLES --problems PROBLEMS FLAGS...`, in order.

    Files need exist only where this is called. Each task reserves `jobs` CPUs and grades as many samples at
    once. A batch is tried again if its node dies or Mayfly fails on it; after `max_retries`, that is raised.
    """
    content = None if problems is None else Path(problems).read_bytes()
    return _distribute(
        "grade",
        _read(samples),
        content,
        flags=flags,
        batch_size=batch_size,
        jobs=jobs,
        max_retries=max_retries,
    )


def grade_answers(problem: Any, answers: Iterable[str | bytes], **settings: Any) -> Iterator[dict[str, Any]]:
    """Yields the results of `mayfly.grade_answers`. The problem is sent to each node once.

    It takes `flags`, `batch_size`, `jobs` and `max_retries`, as `grade` does.
    """
    samples = _read({"task_id": 0, "solution": text} for text in answer_texts(answers))
    results = _distribute(
        "grade", samples, encode({"task_id": 0, "ground_truth": problem_row(problem)}), **settings
    )
    return ({key: row[key] for key in row if key not in ("task_id", "solution", "line")} for row in results)


def check(
    problems: str | os.PathLike[str] | Dataset | Iterable[Any], **settings: Any
) -> Iterator[dict[str, Any]]:
    """Yields the rows of `mayfly check PROBLEMS FLAGS...`, in order.

    It takes `flags`, `batch_size`, `jobs` and `max_retries`, as `grade` does.
    """
    return mark_repeats(_distribute("check", _read(problems, problem_row), None, **settings))
