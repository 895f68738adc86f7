"""The guest kernel's paging: protection, sharing, copy on write, and what counts against the limit."""

import pytest

LIBC = """
import ctypes, mmap, os
libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = libc.mremap.restype = ctypes.c_void_p
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
libc.mremap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int]
libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
libc.mprotect.argtypes = libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
PRIVATE, NORESERVE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, 0x4000
"""


@pytest.mark.parametrize(
    "change",
    ["libc.mprotect(at, 4096, 0)", "libc.mprotect(at, 4096, 1)", "libc.munmap(at, 4096)"],
)
@pytest.mark.parametrize("offset", [0, 5 << 20], ids=["small page", "huge page"])
def test_a_page_that_was_written_faults_once_it_is_taken_away(run, change, offset):
    result = run(f"""{LIBC}
start = libc.mmap(None, 8 << 20, 3, PRIVATE, -1, 0)
ctypes.memset(start, 7, 8 << 20)
at = start + {offset}
assert {change} == 0
ctypes.memset(at + 4096, 8, 1)
print(ctypes.string_at(at + 4096, 2))
ctypes.memset(at, 9, 1)
print("survived")
""")
    assert (result["status"], result["stdout"]) == ("crashed", "b'\\x08\\x07'\n")


def test_reserved_address_space_is_free_and_scattered_touches_cost_little(output):
    code = f"""{LIBC}
start = libc.mmap(None, 1 << 40, 3, PRIVATE | NORESERVE, -1, 0)
for index in range(1000):
    ctypes.memset(start + (index << 22), 1, 1)
print(sum(ctypes.string_at(start + (index << 22), 1)[0] for index in range(1000)))
"""
    assert output(code, "--memory", 32) == "1000\n"


def test_freed_memory_can_be_used_again(output):
    code = "for _ in range(20):\n    block = b'x' * (40 << 20)\n    del block\nprint('done')"
    assert output(code, "--memory", 64) == "done\n"


@pytest.mark.parametrize(
    "builder", ["build()", "thread = Thread(target=build); thread.start(); thread.join()"]
)
@pytest.mark.parametrize(
    "blocks",
    [
        "[b'x' * (180 << 20)]",
        "[b'x' * (10 << 20) for _ in range(18)]",
        "[bytes(10 << 20) for _ in range(18)]",
        "[bytearray(1 << 10)]\nwhile len(blocks[0]) < 180 << 20: blocks[0] += b'x' * (1 << 10)",
    ],
    ids=["one", "several", "zeroed", "growing"],
)
def test_memory_freed_between_survivors_can_be_used_for_larger_blocks(output, builder, blocks):
    code = f"""
import ctypes
from threading import Thread
def build():
    global small
    small = [[number] for number in range(1_500_000)]
{builder}
survivors = small[::75_000]
del small
blocks = {blocks}
for block in blocks:
    if type(block) is bytes:
        ctypes.memset(block, 1, len(block))
print(sum(map(len, blocks)) >> 20, survivors == [[number] for number in range(0, 1_500_000, 75_000)])
"""
    assert output(code, "--memory", 256) == "180 True\n"


def test_nearly_all_of_the_limit_can_be_used(output):
    assert output("print(len(b'x' * (120 << 20)) >> 20)", "--memory", 128) == "120\n"


def test_memory_beyond_the_first_gibibyte(output):
    code = "block = b'xy' * (600 << 20)\nprint(block.count(b'yy'), block[-1:])"
    assert output(code, "--memory", 1400) == "0 b'y'\n"


def test_an_absurd_size_is_an_error_that_can_be_caught(output):
    assert output("try: bytearray(1 << 45)\nexcept MemoryError: print('refused')") == "refused\n"


def test_the_largest_process_is_the_one_killed_for_memory(output):
    code = """
import subprocess
child = subprocess.run(["python3", "-c", "held = [b'x' * (8 << 20) for _ in range(99)]"])
print(child.returncode)
"""
    assert output(code, "--memory", 96) == "-9\n"


def test_fork_copies_private_memory_and_shares_the_rest(output):
    code = """
import mmap, os
private, shared = bytearray(b"p") * (12 << 20), mmap.mmap(-1, 8192)
ready, go = os.pipe()
if os.fork() == 0:
    os.read(ready, 1)
    saw_parent = private[8 << 20] != ord("p")
    private[::4096] = b"c" * (len(private) // 4096)
    shared[4096:4101] = b"child"
    os._exit(saw_parent)
private[8 << 20] = ord("q")
os.write(go, b"!")
print(os.wait()[1], private.count(b"c"), shared[4096:4101])
"""
    assert output(code) == "0 0 b'child'\n"


def test_fork_does_not_double_what_is_in_use(output):
    code = """
import os
block = b"x" * (80 << 20)
if os.fork() == 0:
    os._exit(block.count(b"y"))
print(os.wait()[1])
"""
    assert output(code, "--memory", 128) == "0\n"


def test_a_read_past_the_end_of_a_mapped_file_is_a_bus_error(output):
    code = f"""{LIBC}
descriptor = os.memfd_create("short")
os.write(descriptor, b"abc")
start = libc.mmap(None, 8192, 1, mmap.MAP_SHARED, descriptor, 0)
if os.fork() == 0:
    ctypes.string_at(start + 4096, 1)
print(ctypes.string_at(start, 4), os.wait()[1] & 0x7F)
"""
    assert output(code) == "b'abc\\x00' 7\n"


def test_a_bad_pointer_in_a_system_call_is_efault(output):
    code = f"""{LIBC}
for address in (8, 1 << 46, 1 << 47, -4096):
    print(libc.write(1, ctypes.c_void_p(address), 10), ctypes.get_errno())
"""
    assert output(code) == "-1 14\n" * 4


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_match_a_model(output, seed):
    """Fills, drops, protects, moves and forks a mapping, and keeps the first byte of each page in a list."""
    code = f"""{LIBC}
import random
random.seed({seed})
model = [0] * 3000
start = libc.mmap(None, len(model) << 12, 3, PRIVATE, -1, 0)

def check():
    assert list(ctypes.string_at(start, len(model) << 12)[::4096]) == model

for step in range(1, 120):
    first = random.randrange(len(model))
    count = random.randint(1, min(random.choice([4, 100, 2000]), len(model) - first))
    at, size, action = start + (first << 12), count << 12, random.randrange(7)
    if action <= 1:
        ctypes.memset(at, step, size)
        model[first : first + count] = [step] * count
    elif action == 2:
        assert libc.madvise(at, size, mmap.MADV_DONTNEED) == 0
        model[first : first + count] = [0] * count
    elif action == 3:
        assert libc.mmap(at, size, 3, PRIVATE | 0x10, -1, 0) == at
        model[first : first + count] = [0] * count
    elif action == 4:
        assert libc.mprotect(at, size, 0) == libc.mprotect(at, size, 3) == 0
    elif action == 5:
        pages = random.randint(2000, 4000)
        start = libc.mremap(start, len(model) << 12, pages << 12, 1)
        model = (model + [0] * pages)[:pages]
    elif os.fork() == 0:
        ctypes.memset(at, 255, min(size, 1 << 18))
        os._exit(0)
    else:
        assert os.wait()[1] == 0
    if step % 10 == 0:
        check()
print("matched")
"""
    assert output(code) == "matched\n"


def test_an_mprotect_that_fails_at_the_limit_changes_nothing(run):
    code = f"""{LIBC}
start = libc.mmap(None, 4 << 20, 3, PRIVATE | mmap.MAP_POPULATE, -1, 0)
ctypes.memset(start, 1, 4 << 20)
libc.mprotect(start, 4 << 20, 0)
pipes, page = [os.pipe2(os.O_NONBLOCK) for _ in range(400)], bytes(4000)
try:
    while True:
        for _, pipe in pipes:
            os.write(pipe, page)
except OSError:
    outcome = libc.mprotect(start, 4096, 1)
os.closerange(3, 900)
os.write(1, b"%d" % outcome)
ctypes.string_at(start, 1)
"""
    result = run(code, "--memory", 16, "--timeout", 10)
    assert result["stdout"] == "-1"
    assert result["status"] in ("crashed", "memory_limit")  # by SIGSEGV, and not after faulting for ever


def test_populating_more_than_the_limit_gives_up_at_once(output):
    code = """
import errno, mmap
area = mmap.mmap(-1, 1 << 44, mmap.MAP_PRIVATE | mmap.MAP_POPULATE | mmap.MAP_NORESERVE)
try:
    area.madvise(23)  # MADV_POPULATE_WRITE
except OSError as error:
    print(errno.errorcode[error.errno], area[0])
"""
    assert output(code) == "ENOMEM 0\n"
