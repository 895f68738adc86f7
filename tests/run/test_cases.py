"""Ordinary programs of the kinds that sandboxes tend to break. Those in cases.jsonl are model-labelled."""

import base64
import json
from pathlib import Path

import pytest

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(mayfly, tmp_path, case):
    (tmp_path / "case.py").write_text(case["code"])
    done = mayfly("run", "--json", *case.get("flags", []), "case.py", stdin=case.get("stdin", "").encode())
    result = json.loads(done.stdout)
    assert result["status"] == case["status"], result
    assert result["stdout"] == case.get("stdout", result["stdout"])


@pytest.mark.parametrize(
    "reader",
    [
        "sys.stdin.read().encode()",
        "sys.stdin.buffer.read()",
        "''.join(sys.stdin).encode()",
        "b''.join(iter(sys.stdin.buffer.readline, b''))",
        "open(0, 'rb').read()",
        "open('/dev/stdin', 'rb').read()",
        "b''.join(iter(lambda: os.read(0, 1000), b''))",
        "subprocess.check_output('cat')",
    ],
)
def test_every_way_to_read_a_large_input(mayfly, reader):
    data = b"".join(b"%d\n" % number for number in range(300_000))
    done = mayfly("run", "-c", f"import os, subprocess, sys; sys.stdout.buffer.write({reader})", stdin=data)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == data


def test_every_way_to_write_keeps_its_order(output):
    code = """
import ctypes, os, sys
print(1)
sys.stdout.buffer.write(b'2\\n')
os.write(1, b'3\\n')
os.system('echo 4')
with open('/dev/stdout', 'w') as file: file.write('5\\n')
ctypes.CDLL(None).printf(b'6')
"""
    assert output(code) == "1\n2\n3\n4\n5\n6"


@pytest.mark.parametrize(
    "recursion",
    [
        "def down(n): return n and 1 + down(n - 1)",
        "@functools.lru_cache(None)\ndef down(n): return n and 1 + down(n - 1)",
        "def down(n): return n and 1 + max(map(down, [n - 1]))",
        "def down(n): return n and 1 + sum(down(m) for m in [n - 1])",
    ],
)
def test_deep_recursion_on_the_first_thread(output, recursion):
    code = f"import functools, sys\nsys.setrecursionlimit(10**6)\n{recursion}\nprint(down(50000))"
    assert output(code) == "50000\n"


@pytest.mark.parametrize(
    "stall",
    [
        "while True: pass",
        "import re; re.match('(a*)*b', 'a' * 99)",
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); signal.pause()",
        "import os; os.system('sleep 600')",
        "import threading; threading.Thread(target=threading.Event().wait).start()",
        "import atexit, time; atexit.register(time.sleep, 600)",
    ],
)
def test_a_timeout_keeps_output_that_was_never_flushed(run, stall):
    code = f"import sys; print('a', end=''); sys.stderr.write('b')\n{stall}"
    result = run(code, "--timeout", 0.5, "--wall-timeout", 1)
    assert [result[key] for key in ("status", "exit_code", "stdout", "stderr")] == ["timeout", 124, "a", "b"]


@pytest.mark.parametrize(
    "flood",
    [
        "while True: print('z' * 99)",
        "import os\nwhile True: os.write(2, b'z')",
        "import os; os.system('yes')",
    ],
)
def test_output_is_cut_at_its_limit(run, flood):
    result = run(flood, "--max-output", 5000)
    assert (result["status"], result["exit_code"]) == ("output_limit", 137)
    assert len(result["stdout"] + result["stderr"]) == 5000


def test_output_of_exactly_the_limit_is_allowed(output):
    assert len(output("print('z' * 4999)", "--max-output", 5000)) == 5000


@pytest.mark.parametrize(
    "glutton",
    [
        "held = []\nwhile True: held.append(object())",
        "held = b'x' * (1 << 30)",
        "held = bytearray(1 << 50)",
        "class Mine(MemoryError): pass\nraise Mine",
        "import sys; sys.setrecursionlimit(10**9)\ndef down(): down()\ndown()",
    ],
)
def test_running_out_of_memory(run, glutton):
    result = run(f"print('before')\n{glutton}", "--memory", 64)
    assert (result["status"], result["exit_code"], result["stdout"]) == ("memory_limit", 137, "before\n")


@pytest.mark.parametrize(
    "crash",
    ["ctypes.memset(0, 0, 1)", "os.abort()", "ctypes.CFUNCTYPE(None)(8)()", "os.kill(os.getpid(), 11)"],
)
def test_crashes(run, crash):
    result = run(f"import ctypes, os; print('before'); {crash}")
    assert (result["status"], result["exit_code"], result["stdout"]) == ("crashed", 139, "before\n")


def test_any_bytes_are_replaced_as_python_would_and_kept_exactly(run):
    edges = b'\x00\x1f"\\\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe2\xed\xef\xf0\xf4\xf5a'
    data = bytes(byte for a in edges for b in edges for c in edges for byte in (a, b, c, 0x80))
    code = "import os, sys; data = sys.stdin.buffer.read(); os.write(1, data); os.write(2, data[:-2])"
    result = run(code, stdin=data)
    for stream, expected in (("stdout", data), ("stderr", data[:-2])):
        assert result[stream] == expected.decode(errors="replace")
        assert base64.b64decode(result[f"{stream}_base64"]) == expected


def test_valid_text_needs_no_exact_copy(run):
    result = run(r"print('é\u2028\U0001f600\r\x1b')")
    assert result["stdout"] == "é\u2028\U0001f600\r\x1b\n"
    assert "stdout_base64" not in result
