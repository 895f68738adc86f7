"""The whole product, briefly. These tests run on the real machine and on the emulated ones."""

import json
import subprocess

import pytest
from monitor.driver import CAN_USE_AVX

pytestmark = pytest.mark.skipif(not CAN_USE_AVX, reason="a monitor that the library starts would use AVX")

SLOW = ("--timeout", 300)  # these tests also run on emulated machines


def test_python_runs_with_threads_processes_and_growing_memory(output):
    code = """
import os, threading, time
thread = threading.Thread(target=time.sleep, args=(0.01,))
thread.start()
thread.join()
if (child := os.fork()) == 0:
    os._exit(7)
print(1 + 1, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), len(b"x" * 20_000_000))
"""
    assert output(code, *SLOW) == "2 7 20000000\n"


def test_faults_and_limits_have_their_status(run):
    assert run("import ctypes; ctypes.string_at(8)", *SLOW)["status"] == "crashed"
    assert run("while True: pass", "--timeout", 0.5)["status"] == "timeout"


def test_a_reused_vm_is_clean(command):
    code = """
import builtins, mmap, os
print(hasattr(builtins, "mark"), os.path.exists("/tmp/mark"), any((pages := mmap.mmap(-1, 1 << 22))[::4096]))
builtins.mark = open("/tmp/mark", "w")
pages[::4096] = b"x" * 1024
"""
    row = json.dumps({"code": code, "tests": [{"input": "", "output": "False False False"}]}) + "\n"
    arguments = [command, "grade", "-", "-j", "1", *map(str, SLOW)]
    done = subprocess.run(arguments, input=row * 4, capture_output=True, text=True, check=True)
    assert [json.loads(line)["passed"] for line in done.stdout.splitlines()] == [True] * 4
