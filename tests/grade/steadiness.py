"""Grades seeded samples on one core, left alone and then disturbed in two ways, and compares the verdicts.

Usage: steadiness.py MAYFLY [SAMPLES [SEED]]
"""

import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from processes import children

Row = dict[str, object]

CONDITIONS = ("idle", "busy", "stopped")
BUSY_LOOPS = 8
TIMEOUT_S, WALL_TIMEOUT_S = 0.5, 0.7
LONG_STOP_S = WALL_TIMEOUT_S + 0.2
STRICT_SHARE = 0.3


def call(body: str, test: str = "assert f(1) == 1") -> Row:
    return {"code": f"import threading, time\ndef f(x):\n    {body}", "test": test}


def script(code: str, stdin: str, stdout: str) -> Row:
    return {"code": code, "tests": [{"input": stdin, "output": stdout}]}


def kinds(number: int) -> list[tuple[float, str, Row]]:
    """Each kind of sample: how common it is, its right verdict, and a row that varies with the number."""
    size = 700_000 + number * 1000
    return [
        (30, "passed", call(f"return x + {number}", f"assert f(1) == {number + 1}")),
        (15, "passed", script("print(int(input()) * 2)", f"{number}\n", f"{number * 2}\n")),
        (10, "wrong_answer", call(f"return x + {number} + 1")),
        (5, "runtime_error", call("return x // 0")),
        (3, "syntax_error", call("return (")),
        (8, "passed", call("return x", f"for i in range({number // 3}): assert f(i) == i")),
        (5, "passed", call(f"sum(range({number * 500})); return x")),
        (4, "passed", call("time.sleep(0.02); return x")),
        (4, "passed", call(f"print('x' * {size}); return x")),
        (3, "passed", call("return x", f"assert len(f('x' * {size})) == {size}")),
        (6, "passed", script(f"print('x' * {size})", "", "x" * size)),
        (3, "passed", script("print(len(input()))", "x" * size, f"{size}\n")),
        (2, "wrong_answer", script(f"print('x' * {size} + 'y')", "", "x" * size)),
        (0.5, "output_limit", script("while True: print('x' * 100_000)", "", "x")),
        (0.5, "timeout", call("while True: pass")),
        (0.5, "timeout", call(f"time.sleep({WALL_TIMEOUT_S + 0.1}); return x")),
        (0.5, "timeout", call("threading.Event().wait()")),
    ]


def write_samples(path: Path, count: int, generator: random.Random) -> list[str]:
    """Every kind comes at least once, if there is room. Returns the right verdicts."""
    weights = [weight for weight, _, _ in kinds(0)]
    places = [*range(len(weights)), *generator.choices(range(len(weights)), weights, k=count)][:count]
    generator.shuffle(places)
    verdicts = []
    with path.open("w") as file:
        for place in places:
            _, verdict, row = kinds(generator.randrange(3, 1000))[place]
            file.write(json.dumps(row) + "\n")
            verdicts.append(verdict)
    return verdicts


@contextlib.contextmanager
def running(arguments: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pinned, *arguments], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def stop_at_random(grader: "subprocess.Popen[bytes]", generator: random.Random) -> None:
    """Stops the grader alone, as Ctrl-Z does, or with its VMs' processes, until it has finished."""
    while True:
        time.sleep(generator.uniform(0.02, 0.3))
        if grader.poll() is not None:
            return
        grader.send_signal(signal.SIGSTOP)
        monitors = children(grader.pid) if generator.random() < 0.5 else []
        try:
            send(monitors, signal.SIGSTOP)
            time.sleep(generator.choice([0.01, LONG_STOP_S]))
        finally:
            send([*monitors, grader.pid], signal.SIGCONT)


def grade(arguments: list[str], results: Path, condition: str, generator: random.Random) -> list[str]:
    with contextlib.ExitStack() as stack:
        for _ in range(BUSY_LOOPS if condition == "busy" else 0):
            stack.enter_context(running(["sh", "-c", "while :; do :; done"]))
        grader = stack.enter_context(running([*arguments, "-o", str(results)]))
        if condition == "stopped":
            stop_at_random(grader, generator)
        if grader.wait():
            raise subprocess.CalledProcessError(grader.returncode, grader.args)
    with results.open() as file:
        return [json.loads(line)["verdict"] for line in file]


def compare(
    command: str, count: int, strict: bool, seed: int, folder: Path, conditions: Sequence[str] = CONDITIONS
) -> list[str]:
    """Returns a line for each verdict that is not the right one."""
    generator = random.Random(seed)
    mode = "strict" if strict else "plain"
    samples = folder / f"{mode}.jsonl"
    right = write_samples(samples, count, generator)
    arguments = [command, "grade", str(samples), "-j", "4", *(["--strict"] if strict else [])]
    arguments += ["--timeout", str(TIMEOUT_S), "--wall-timeout", str(WALL_TIMEOUT_S)]
    wrong = []
    for condition in conditions:
        began = time.monotonic()
        verdicts = grade(arguments, folder / f"{mode}-{condition}.jsonl", condition, generator)
        totals = dict(sorted(collections.Counter(verdicts).items()))
        print(f"{mode}, {condition}: {totals} in {time.monotonic() - began:.0f} s", flush=True)
        for row, (wanted, verdict) in enumerate(zip(right, verdicts, strict=True)):
            if verdict != wanted:
                wrong.append(f"{mode}, {condition}: row {row} got {verdict} in place of {wanted}")
    return wrong


def main(command: str, samples: str = "2000", seed: str = "1") -> int:
    strict_count = round(int(samples) * STRICT_SHARE)
    with tempfile.TemporaryDirectory() as folder:
        wrong = compare(command, int(samples) - strict_count, False, int(seed), Path(folder))
        wrong += compare(command, strict_count, True, int(seed) + 1, Path(folder))
    print("\n".join(wrong) or f"All {samples} samples got the right verdict in each condition.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
