"""A running `mayfly grade -j 1`, which is given one row at a time."""

import contextlib
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

from .harness import Command, Failed, Harness, expect

Row = dict[str, Any]


@contextlib.contextmanager
def running_grader(harness: Harness, flags: Command = ()) -> Iterator[Callable[[Row], float]]:
    """Yield a function that gives the milliseconds from sending a row until it has passed."""
    command = [str(word) for word in (harness.mayfly, "grade", "-", "-j", 1, *flags)]
    log = harness.scratch / "grader.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as grader,
    ):

        def time_row(row: Row) -> float:
            assert grader.stdin and grader.stdout
            request = json.dumps(row).encode() + b"\n"
            start = time.perf_counter()
            grader.stdin.write(request)
            grader.stdin.flush()
            reply = grader.stdout.readline()
            elapsed_ms = (time.perf_counter() - start) * 1000
            if not reply:
                raise Failed(f"the grader ended: {log.read_text()[-1000:]}")
            result = json.loads(reply)
            outcome = [result.get(name) for name in ("verdict", "failure", "tests_free")]
            expect(outcome, ["passed", None, None], "a row")
            return elapsed_ms

        yield time_row
