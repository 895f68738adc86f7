"""The guest kernel's threads, processes, signals and clocks."""

import subprocess
import time
from pathlib import Path

import pytest


def test_a_thread_that_never_blocks_is_preempted(output):
    code = """
import ctypes, threading, time
libc, lock = ctypes.CDLL(None), ctypes.c_int()
libc.pthread_spin_lock(ctypes.byref(lock))
spinner = threading.Thread(target=libc.pthread_spin_lock, args=(ctypes.byref(lock),))
spinner.start()
time.sleep(0.05)
libc.pthread_spin_unlock(ctypes.byref(lock))
spinner.join()
print("joined")
"""
    assert output(code) == "joined\n"


def test_vector_registers_survive_switches_and_signals(output):
    code = """
import hashlib, signal, threading
signal.signal(signal.SIGALRM, lambda *_: None)
blocks = [bytes([index]) * (8 << 20) for index in range(4)]
digest = lambda block: hashlib.sha512(block).digest()
expected, seen = [digest(block) for block in blocks], []
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
work = lambda index: seen.extend(digest(blocks[index]) == expected[index] for _ in range(5))
threads = [threading.Thread(target=work, args=(index,)) for index in range(1, 4)]
for thread in threads: thread.start()
work(0)
for thread in threads: thread.join()
signal.setitimer(signal.ITIMER_REAL, 0)
print(seen.count(True))
"""
    assert output(code) == "20\n"


def test_a_thousand_threads(output):
    code = """
import threading
gate, count = threading.Event(), []
threads = [threading.Thread(target=lambda: (gate.wait(), count.append(1))) for _ in range(1000)]
for thread in threads: thread.start()
gate.set()
for thread in threads: thread.join()
print(len(count))
"""
    assert output(code) == "1000\n"


def test_a_fork_bomb_meets_the_limit_of_64(output):
    code = """
import os, signal
count = 1
try:
    while os.fork():
        count += 1
    signal.pause()
except BlockingIOError:
    print(count)
"""
    assert output(code) == "64\n"


def test_a_shell_fork_bomb_ends_with_its_job(run):
    result = run("import os; os.system('f() { f | f; }; f')", "--timeout", 1)
    assert result["status"] in ("ok", "timeout")


def test_exit_ends_threads_that_are_blocked_or_spinning(run):
    result = run("""
import os, threading, time
def spin():
    while True: pass
for target in (spin, threading.Event().wait, lambda: os.read(os.pipe()[0], 1)):
    threading.Thread(target=target).start()
print(os.waitstatus_to_exitcode(os.system("exit 4")))
os._exit(3)
""")
    assert (result["exit_code"], result["stdout"]) == (3, "4\n")


def test_exec_from_a_thread_replaces_the_process(output):
    code = """
import os, threading, time
print(os.getpid())
threading.Thread(target=os.execv, args=("/bin/sh", ["sh", "-c", "echo $$"])).start()
time.sleep(20)
"""
    before, after = output(code).split()
    assert before == after


def test_scripts_get_their_interpreter_and_its_argument(output):
    code = """
import os, subprocess
for name, line in (("inner", "#! /bin/echo  one two  "), ("outer", "#!./inner")):
    with open(name, "w") as script:
        script.write(line + "\\n")
    os.chmod(name, 0o755)
subprocess.run(["./outer", "last"])
"""
    assert output(code) == "one two ./inner ./outer last\n"


@pytest.mark.parametrize(
    ("content", "mode", "arguments", "error"),
    [
        (b"#!/missing\n", 0o755, "[]", "ENOENT"),
        (b"#!./program\n", 0o755, "[]", "ELOOP"),
        (b"\x7fELF" + bytes(100), 0o755, "[]", "ENOEXEC"),
        (b"#!/bin/sh\n", 0o644, "[]", "EACCES"),
        (b"#!/bin/sh\n", 0o755, "['x' * 200_000]", "E2BIG"),
    ],
)
def test_a_failed_exec_leaves_the_caller_running(output, content, mode, arguments, error):
    code = f"""
import errno, os
os.write(os.open("program", os.O_CREAT | os.O_WRONLY, {mode}), {content!r})
try:
    os.execv("program", ["program", *{arguments}])
except OSError as error:
    print(errno.errorcode[error.errno])
"""
    assert output(code) == error + "\n"


def test_stop_continue_and_kill_a_process_group(output):
    code = """
import os, signal, subprocess
child = subprocess.Popen("sleep 60 & echo $!; wait", shell=True, process_group=0, stdout=subprocess.PIPE)
child.stdout.readline()
os.killpg(child.pid, signal.SIGSTOP)
print(os.WSTOPSIG(os.waitpid(child.pid, os.WUNTRACED)[1]))
os.killpg(child.pid, signal.SIGCONT)
print(os.WIFCONTINUED(os.waitpid(child.pid, os.WCONTINUED)[1]))
os.killpg(child.pid, signal.SIGTERM)
print(child.wait(), child.stdout.read())
"""
    assert output(code) == "19\nTrue\n-15 b''\n"


def test_a_signal_from_a_thread_interrupts_the_main_one(output):
    code = """
import os, signal, threading, time
threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    time.sleep(600)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert output(code) == "interrupted\n"


def test_the_cpu_limit_of_a_process(output):
    code = """
import os, resource
if os.fork() == 0:
    resource.setrlimit(resource.RLIMIT_CPU, (1, 5))
    while True: pass
print(os.wait()[1] & 0x7F)
"""
    assert output(code) == "24\n"


def test_a_stack_overflow_reaches_a_handler_on_its_own_stack(run):
    result = run("""
import faulthandler, resource
resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, -1))
faulthandler.enable()
faulthandler._stack_overflow()
""")
    assert result["status"] == "crashed"
    assert "Fatal Python error: Segmentation fault" in result["stderr"]


def test_the_syscall_instruction_works_too(output):
    code = """
import ctypes, mmap, os
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex("b827000000" "0f05" "c3"))  # mov $39, %eax; syscall; ret
getpid = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
print(getpid() == os.getpid())
"""
    assert output(code) == "True\n"


def test_an_unimplemented_call_is_enosys_and_debug_names_it(command):
    code = "from ctypes import *; print(CDLL(None, use_errno=True).syscall(425, 0, 0), get_errno())"
    quiet, debug = (
        subprocess.run([command, "run", *flags, "-c", code], capture_output=True, text=True, input="")
        for flags in ([], ["--debug"])
    )
    assert quiet.stdout == debug.stdout == "-1 38\n"
    assert "io_uring_setup" in debug.stderr
    assert "io_uring_setup" not in quiet.stderr


def test_the_clock_is_the_hosts_and_sleep_is_not_cpu_time(output):
    before = time.time()
    now, cpu = output("import time; time.sleep(0.5); print(time.time(), time.process_time())").split()
    assert before + 0.499 <= float(now) <= time.time() + 0.001
    assert float(cpu) < float(now) - before - 0.4


def test_streams_larger_than_every_buffer_arrive_whole(run):
    text = "".join(f"{number}\n" for number in range(700_000))
    result = run(
        "import shutil, sys; shutil.copyfileobj(sys.stdin, sys.stdout, 300_000)", stdin=text.encode()
    )
    assert result["stdout"] == text


def test_very_short_sleeps_count_for_as_long_as_they_take(run):
    result = run("import time\nfor _ in range(2000): time.sleep(10e-6)")
    assert result["wall_ms"] - result["cpu_ms"] > 2000 * 0.015


def test_timers_that_are_always_due_let_programs_run(output):
    code = """
import os, signal
children = os.fork(), os.fork()
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 1e-6, 1e-6)
total = sum(range(10**5))
signal.setitimer(signal.ITIMER_REAL, 0)
os.write(1, b"%d " % total)
for child in children if children[1] else ():
    if child:
        os.waitpid(child, 0)
"""
    assert output(code) == "4999950000 " * 4


@pytest.mark.skipif(not Path("/sys/module/kvm_pvm").exists(), reason="hardware lets a program reach any port")
def test_a_port_that_is_not_the_hosts_gives_sigsegv(output):
    code = """
import ctypes, mmap, os
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex("e480" "c3"))  # in $0x80, %al; ret
if os.fork() == 0:
    ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert output(code) == "-11\n"
