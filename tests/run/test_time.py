"""A job is charged for what it did, and not for waiting for the host. What it does do is always charged."""

import contextlib
import json
import os
import signal
import subprocess
import time

import pytest

AWAIT_MESSAGE = "import ctypes\nawait_message = lambda: ctypes.CDLL(None).syscall(1000, 0, b'x' * 8, 8)\n"


@pytest.fixture
def start(command):
    """start(word, ...) starts the command, with a wall limit of one second."""
    with contextlib.ExitStack() as stack:

        def start_command(verb, *words, stdin=subprocess.DEVNULL):
            arguments = [command, verb, "--wall-timeout", "1", *words]
            process = stack.enter_context(subprocess.Popen(arguments, stdin=stdin, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            return process

        yield start_command


def stop_after_a_line(process, seconds):
    assert process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    "words",
    [
        ["run", "-c", "import signal; signal.alarm(600); print('x' * 3_999_999)"],
        ["exec", "--", "head", "-c", "4000000", "/dev/zero"],
    ],
    ids=["run", "exec"],
)
def test_a_slow_reader_costs_nothing(start, words):
    process = start(*words)
    first = process.stdout.read(1)
    time.sleep(1.3)
    assert (len(first + process.stdout.read()), process.wait()) == (4_000_000, 0)


def test_input_that_a_stopped_command_has_yet_to_pass_on_costs_nothing(start, tmp_path):
    (tmp_path / "input").write_bytes(bytes(4_000_000))
    code = "import sys, time; print(); time.sleep(0.2); print(len(sys.stdin.buffer.read()))"
    with open(tmp_path / "input") as stdin:
        process = start("run", "-c", code, stdin=stdin)
    stop_after_a_line(process, 1.3)
    assert (process.stdout.read(), process.wait()) == (b"4000000\n", 0)


@pytest.mark.parametrize(
    "words",
    [["run", "-c", "import time; print(); time.sleep(1.2)"], ["exec", "--", "sh", "-c", "echo; sleep 1.2"]],
    ids=["run", "exec"],
)
def test_sleep_is_charged_while_the_command_is_stopped(start, words):
    process = start(*words)
    stop_after_a_line(process, 1.3)
    assert process.wait() == 124


@pytest.mark.parametrize(
    "code",
    [
        "input()",
        "import select; select.select([0], [], [], 600)",
        "import threading; threading.Event().wait()",
        AWAIT_MESSAGE + "await_message()",
        AWAIT_MESSAGE + "import threading, time\nthreading.Thread(target=await_message).start()\n"
        "while True: print(); time.sleep(0.05)",
    ],
    ids=["input", "select", "deadlock", "message", "message and chatter"],
)
def test_waiting_for_what_will_never_come_is_charged(start, code):
    process = start("run", "--json", "--wall-timeout", "0.3", "-c", code, stdin=subprocess.PIPE)
    result = json.loads(process.stdout.read())
    assert result["status"] == "timeout" and result["cpu_ms"] < 300 <= result["wall_ms"]


@pytest.mark.alone
def test_fetching_files_is_not_the_programs_time(run, tmp_path):
    code = """
import os, time
for number in range(9000): open(f"f{number}", "w").write("x")
while time.process_time() < 1.8: pass
if os.fork() == 0:
    while True: pass
"""
    result = run(code, "--timeout", 2, "--out", tmp_path)
    assert result["status"] == "ok" and result["cpu_ms"] < 2000
    assert len(os.listdir(tmp_path)) == 9000


@pytest.mark.alone
def test_cpu_clocks_leave_out_waiting_for_a_core(command):
    code = """
import json, os, resource, signal, time
resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
rang = []
for timer, number in (signal.ITIMER_VIRTUAL, signal.SIGVTALRM), (signal.ITIMER_PROF, signal.SIGPROF):
    signal.signal(number, lambda *_: rang.append(time.process_time()))
    signal.setitimer(timer, 0.4)
while len(rang) < 2: pass
ticks = int(open("/proc/self/stat").read().rpartition(")")[2].split()[11])
usage = resource.getrusage(resource.RUSAGE_SELF)
print(json.dumps([*rang, time.thread_time(), usage.ru_utime, os.times().user, ticks / 100]))
"""
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with contextlib.ExitStack() as stack:
        for _ in range(3):
            loop = stack.enter_context(subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]))
            stack.callback(loop.kill)
        done = subprocess.run([*pinned, command, "run", "--json", "-c", code], input=b"", capture_output=True)
    result = json.loads(done.stdout)
    assert result["status"] == "ok"
    assert json.loads(result["stdout"]) == pytest.approx([result["cpu_ms"] / 1000] * 6, rel=0.2)
