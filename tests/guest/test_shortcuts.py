"""A `syscall` instruction that keeps running becomes a jump, and nothing but its two bytes shows that."""

import pytest

PRELUDE = """
import ctypes, mmap, os, signal, threading, time
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
call = lambda *words: libc.syscall(*map(ctypes.c_long, words))
READ, MMAP, MPROTECT, MUNMAP, MADVISE, GETPID, FIXED = 0, 9, 10, 11, 28, 39, 0x10

# The function moves its arguments to where a system call has them. Its `ret` and the two bytes after it are
# the upper part of the jump's distance.
MOVES, SYSCALL, START = bytes.fromhex("4889f8 4889f7 4889d6 4889ca"), b"\\x0f\\x05", 0x6000_0000_0000
SITE = START + len(MOVES)
BRIDGE = (SITE + 5 + 0x0100C300) & ~4095
def load(flags=mmap.MAP_PRIVATE, protection=5):
    with open("code", "wb") as file: file.write(MOVES + SYSCALL + b"\\xc3\\x00\\x01")
    assert call(MMAP, START, 4096, protection, flags | FIXED, os.open("code", os.O_RDWR), 0) == START
function = ctypes.CFUNCTYPE(*[ctypes.c_long] * 5)(START)
is_jump = lambda: ctypes.string_at(SITE, 2) != SYSCALL
def wear():
    assert {function(GETPID, 0, 0, 0) for _ in range(200)} == {os.getpid()}
"""


def test_a_busy_instruction_becomes_a_jump_in_that_process_alone(output):
    code = """
load()
child = os.fork()
wear() if child else time.sleep(0.05)
if not child: os._exit(is_jump())
print(is_jump(), os.waitpid(child, 0)[1], SYSCALL in open("code", "rb").read())
if not os.fork(): wear(); os._exit(0)
print(os.wait()[1])
"""
    assert output(PRELUDE + code) == "True 0 True\n0\n"


@pytest.mark.parametrize(
    "setup",
    [
        "load(mmap.MAP_SHARED)",
        "load(protection=7)",
        "load(protection=3); call(MPROTECT, START, 4096, 5)",
        "load(); call(MMAP, BRIDGE, 4096, 7, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | FIXED, -1, 0)",
    ],
)
def test_code_that_a_program_could_write_and_memory_that_is_its_own_are_left_alone(output, setup):
    assert output(f"{PRELUDE}{setup}\nwear(); print(is_jump())") == "False\n"


@pytest.mark.parametrize(
    "change",
    [
        "call(MUNMAP, BRIDGE, 4096)",
        "call(MMAP, BRIDGE, 4096, 3, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | FIXED, -1, 0)",
        "call(MPROTECT, BRIDGE, 4096, 0)",
        "call(MADVISE, BRIDGE, 4096, mmap.MADV_DONTNEED)",
        "call(MPROTECT, START, 4096, 7)",
    ],
)
def test_a_change_that_could_break_the_jump_puts_the_instruction_back(output, change):
    code = f"load(); wear(); print(is_jump()); {change}; print(is_jump()); wear()"
    assert output(PRELUDE + code) == "True\nFalse\n"


def test_a_call_that_sleeps_while_its_instruction_changes_returns_and_restarts(output):
    code = """
load()
source, sink = os.pipe()
buffer, counts = ctypes.create_string_buffer(8), []
signal.signal(signal.SIGUSR1, lambda *_: None)
signal.siginterrupt(signal.SIGUSR1, False)
reader = threading.Thread(target=lambda: counts.append(function(READ, source, ctypes.addressof(buffer), 8)))
reader.start()
time.sleep(0.05)
wear()
signal.pthread_kill(reader.ident, signal.SIGUSR1)
time.sleep(0.05)
os.write(sink, b"abc")
reader.join()
print(is_jump(), counts, buffer.value)
"""
    assert output(PRELUDE + code) == "True [3] b'abc'\n"
