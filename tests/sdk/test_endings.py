"""A program that ends in one way has one status, whether it is a run, a cell or a command."""

import json
import shlex
import subprocess

import mayfly
import pytest

KILL = "import os, signal; os.kill(os.getpid(), signal.{})"
FILL = "import mmap; pages = mmap.mmap(-1, 1 << 30); pages[::4096] = bytes(1 << 18)"

ENDINGS = {
    "exit": ("import os; os._exit(3)", "error"),
    "exception": ("1 / 0", "error"),
    "SIGTERM": (KILL.format("SIGTERM"), "error"),
    "SIGKILL": (KILL.format("SIGKILL"), "error"),
    "SIGSEGV": (KILL.format("SIGSEGV"), "crashed"),
    "SIGABRT": ("import os; os.abort()", "crashed"),
    "memory": (FILL, "memory_limit"),
    "only the words": ("import os; os.write(2, b'out of memory'); os._exit(137)", "error"),
}


@pytest.mark.parametrize("code, status", ENDINGS.values(), ids=ENDINGS)
def test_runs_cells_and_commands_agree(code, status):
    box = mayfly.Sandbox(memory_mib=64)
    try:
        assert {
            "run": mayfly.run(code, memory_mib=64).status,
            "cell": box.run_code(code).status,
            "command": box.run_command(f"exec python3 -c {shlex.quote(code)}").status,
        } == dict.fromkeys(["run", "cell", "command"], status)
    finally:
        box.kill()


def test_a_command_that_fails_because_its_child_was_killed_for_memory():
    box = mayfly.Sandbox(memory_mib=64)
    try:
        done = box.run_command(f"python3 -c {shlex.quote(FILL)}; exit $?")
        assert (done.status, done.exit_code) == ("memory_limit", 137)
    finally:
        box.kill()


@pytest.mark.parametrize("name", ["exit", "SIGTERM", "SIGSEGV", "memory"])
def test_strict_grading_ends_as_plain_grading_does(command, name):
    row = json.dumps({"code": f"def f():\n    {ENDINGS[name][0]}", "test": "assert f()"})
    plain, strict = (
        json.loads(
            subprocess.check_output([command, "grade", "-", "--memory=64", *flags], input=row.encode())
        )
        for flags in ([], ["--strict"])
    )
    assert not plain["passed"]
    assert (strict["verdict"], strict["result"]) == (plain["verdict"], plain["result"])


def test_a_cell_is_not_blamed_for_the_memory_of_an_earlier_one():
    box = mayfly.Sandbox(memory_mib=64)
    try:
        assert box.run_code(f"import subprocess; subprocess.call(['python3', '-c', {FILL!r}])").text == "-9"
        ended = box.run_code("import os; os._exit(3)")
        assert ended.status == "error" and "exited with status 3" in ended.error.value
    finally:
        box.kill()
