"""The host's side of bigcodebench.py. Its arguments are a time limit and the modules to import first.

It runs each task of a JSON list in a fork, in the surroundings that BigCodeBench's harness gives, and prints
a list of why each failed.
"""

import contextlib
import importlib
import json
import os
import signal
import sys
import tempfile
import types
import unittest


def why_it_fails(task: dict[str, str]) -> str:
    """Return "" if the reference solution passes."""
    module = sys.modules["__test__"] = types.ModuleType("__test__")
    vars(module).update(__file__="__test__.py", sys=sys, os=os, environ=os.environ)
    source = f"{task['complete_prompt']}{task['canonical_solution']}\n{task['test']}"
    result = unittest.TestResult()
    try:
        exec(compile(source, "__test__.py", "exec"), vars(module))
        unittest.TestLoader().loadTestsFromTestCase(module.TestCases).run(result)
    except BaseException as error:
        return repr(error)[:200]
    return next((text[-200:] for _, text in result.failures + result.errors), "")


def in_a_fork(task: dict[str, str], timeout_s: int) -> str:
    """Run the task in a folder and a process group of its own."""
    with (
        tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as report,
    ):
        if not (child := os.fork()):
            write, leave = os.write, os._exit  # a test may leave them mocked
            os.setpgid(0, 0)
            os.chdir(folder)
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            signal.alarm(timeout_s)
            write(report.fileno(), f"{why_it_fails(task)}\0".encode(errors="replace"))
            leave(0)
        status = os.waitpid(child, 0)[1]
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        report.seek(0)
        why, is_whole, _ = report.read().decode().partition("\0")
    return why if is_whole else f"it ended early, with the wait status {status}"


if __name__ == "__main__":
    for name in sys.argv[2:]:
        importlib.import_module(name)
    print(json.dumps([in_a_fork(task, int(sys.argv[1])) for task in json.load(sys.stdin)]))
