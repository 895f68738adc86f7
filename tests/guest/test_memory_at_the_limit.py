"""What happens when memory runs short: what is taken back, what is kept in reserve, and what is blamed."""

import json
import subprocess

import pytest

FILL = """
import os
def fill(name="filler"):
    with open(name, "wb", 0) as file:
        while True:
            file.write(b"x" * 65536)
"""
SURVIVE = f"{FILL}\ntry: fill()\nexcept OSError: pass\n"
GLUTTON = "python3 -c 'b\"x\" * (1 << 30)'"


@pytest.mark.parametrize("seed", [0])
def test_taking_pages_back_never_changes_what_is_in_use(output, seed):
    """Reading zeros fills the memory again and again, while blocks and pages change and processes fork."""
    code = f"""
import ctypes, mmap, os, random, threading
libc = ctypes.CDLL(None)
for function, count in ((libc.malloc, 1), (libc.calloc, 2), (libc.realloc, 2), (libc.aligned_alloc, 2)):
    function.restype, function.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * count
libc.free.argtypes = [ctypes.c_size_t]
def holds(at, size, byte):
    return ctypes.string_at(at, size).count(byte) == size

def churn(random):
    slots = [(0, 0, 0)] * 60
    for step in range(1500):
        index, size = random.randrange(len(slots)), int(2 ** random.uniform(0, 19.5))
        at, old_size, byte = slots[index]
        assert holds(at, old_size, byte)
        action, alignment = random.randrange(4), 1 << random.randint(4, 16)
        if action == 0:
            at = libc.realloc(at, size)
            assert holds(at, min(size, old_size), byte)
        else:
            libc.free(at)
            function, *first = [(libc.malloc,), (libc.calloc, 1), (libc.aligned_alloc, alignment)][action - 1]
            at = function(*first, size)
            assert at % (alignment if action == 3 else 16) == 0 and (action != 2 or holds(at, size, 0))
        ctypes.memset(at, step % 4, size)
        slots[index] = at, size, step % 4
    finished.append(slots)

random.seed({seed})
area, model, finished = mmap.mmap(-1, 12 << 20, flags=mmap.MAP_PRIVATE), bytearray(3072), []
threads = [threading.Thread(target=churn, args=(random.Random(random.random()),)) for _ in range(2)]
for thread in threads:
    thread.start()
for step in range(12):
    first = random.choice([0, random.randrange(len(model))])
    for page in range(first, random.randint(first, len(model))):
        area[page * 4096 + 4095] = model[page] = random.choice([0, step])
    child = os.fork()
    assert bytes(48 << 20).count(1) == 0 and area[4095::4096] == model
    if not child:
        area[4095::8192] = b"c" * (len(model) // 2)
        os._exit(0)
    assert os.wait()[1] == 0
for thread in threads:
    thread.join()
print([all(holds(*slot) for slot in slots) for slots in finished])
"""
    assert output(code, "--memory", 48, "--timeout", 60) == "[True, True]\n"


@pytest.mark.parametrize(
    "code",
    [
        "bytearray(80 << 20)",
        "[bytearray(10 << 20) for _ in range(11)]",
        "[bytearray(1 << 20) for _ in range(100)]",
        "[bytearray(30_000) for _ in range(3500)]",
        "import mmap\nmmap.mmap(-1, 80 << 20, flags=mmap.MAP_PRIVATE)[99::4096] = bytes(20 << 10)",
    ],
)
def test_zeros_that_are_written_are_charged_as_on_linux(run, code):
    assert run(code, "--memory", 64)["status"] == "memory_limit"


@pytest.mark.parametrize(
    "freeing",
    [
        "for _ in range(4): b'x' * (30 << 20)",
        "for _ in range(4):\n    with io.BytesIO() as file: file.writelines([bytes(65536)] * 300)",
        "for _ in range(4):\n    block = bytearray(b'x') * (40 << 20)\n    del block[9:]",
    ],
)
def test_large_blocks_that_malloc_keeps_do_not_count(output, freeing):
    code = f"""
import io, mmap
{freeing}
area = mmap.mmap(-1, 48 << 20, flags=mmap.MAP_PRIVATE)
area[::4096] = b"x" * (12 << 10)
print("fits")
"""
    assert output(code, "--memory", 64) == "fits\n"


def test_reads_that_ask_for_much_get_only_their_own_bytes(output):
    code = """
import os, random
random.seed(1)
reader, writer = os.pipe()
sent, received = [random.randbytes(random.randint(1, 60_000)) for _ in range(200)], []
for piece in sent:
    os.write(writer, piece)
    size = random.choice([5 << 20, 20 << 20, 32 << 20, 32 << 20, (32 << 20) + 4096, 40 << 20])
    received.append(os.read(reader, size))
    zeros = bytes(size if random.random() < 0.2 else 0)
    assert not any(zeros[:70_000] + zeros[-70_000:])
print(sent == received)
"""
    assert output(code, "--memory", 128) == "True\n"


def test_large_blocks_keep_their_alignment_and_contents(output):
    code = """
import ctypes
libc = ctypes.CDLL(None)
for function in (libc.realloc, libc.aligned_alloc):
    function.restype, function.argtypes = ctypes.c_size_t, [ctypes.c_size_t] * 2
for alignment, size in ((32, 17 << 20), (4096, 17 << 20), (1 << 21, 15 << 20), (1 << 26, 100)):
    at = libc.aligned_alloc(alignment, size)
    ctypes.memset(at, 7, size)
    print(at % alignment, ctypes.string_at(libc.realloc(libc.realloc(at, 40 << 20), 100), 100).count(7))
print(libc.aligned_alloc(1 << 63, 1), libc.aligned_alloc(64, -64), libc.realloc(0, -1))
"""
    assert output(code) == "0 100\n" * 4 + "0 0 0\n"


def test_a_process_starts_from_scattered_free_pages(output):
    code = """
import mmap, os, subprocess, threading
area = mmap.mmap(-1, 62 << 20, flags=mmap.MAP_PRIVATE)
for _ in range(62 * 16):
    area.write(b"x" * 65536)
for at in range(0, 62 << 20, 8192):
    area.madvise(mmap.MADV_DONTNEED, at, 4096)
event = threading.Event()
threads = [threading.Thread(target=event.wait) for _ in range(200)]
[thread.start() for thread in threads]
for _ in range(3):
    subprocess.run(["python3", "-c", "import sys; print(len(sys.argv[1]))", "x" * 100_000], check=True)
event.set()
print(area[4096::8192].count(b"x"))
"""
    assert output(code, "--memory", 64) == "100000\n" * 3 + "7936\n"


@pytest.mark.parametrize(
    "filling",
    ["fill()", "for name in range(1 << 30): open(str(name), 'w').close()"],
    ids=["one file", "empty files"],
)
def test_files_leave_room_for_the_programs_that_delete_them(output, filling):
    code = f"""{FILL}
import errno, subprocess
os.mkdir("full")
os.chdir("full")
try:
    {filling}
except OSError as error:
    print(errno.errorcode[error.errno], os.statvfs(".").f_bavail < 16)
subprocess.run("cd .. && python3 -c 'import sqlite3; print(1)' && rm -r full", shell=True, check=True)
print(os.statvfs("/tmp").f_bavail > 4000)
"""
    assert output(code, "--memory", 32, "--timeout", 60) == "ENOSPC True\n1\nTrue\n"


def test_a_program_near_the_limit_can_write_a_small_file(output):
    code = "held = b'x' * (60 << 20)\nprint(open('small', 'wb').write(held[:1 << 20]))"
    assert output(code, "--memory", 64) == "1048576\n"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (f"{FILL}\nfill()", "memory_limit"),
        (f"{SURVIVE}os.remove('filler')\nassert 1 == 2", "error"),
        (f"{SURVIVE}os.remove('filler')\nopen('absent')", "error"),
        (f"{SURVIVE}assert 1 == 2", "error"),
        (f"{SURVIVE}os.abort()", "crashed"),
        (f"{SURVIVE}os.kill(os.getpid(), 9)", "error"),
        (f"import os\nos.system({GLUTTON!r})\nassert 1 == 2", "error"),
    ],
    ids=["refused", "made room", "other OSError", "other exception", "crashed", "killed", "child killed"],
)
def test_code_has_the_memory_status_only_if_memory_ended_it(run, code, status):
    assert run(code, "--memory", 32)["status"] == status


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (f"{GLUTTON}; exit $?", "memory_limit"),
        (f"set -e; ({GLUTTON}; exit $?); echo unreached", "memory_limit"),
        ("cat /dev/zero >filler; exit $?", "memory_limit"),
        (f"{GLUTTON}; exit 3", "error"),
        (f"{GLUTTON}; true", "ok"),
        ("cat /dev/zero >filler; rm filler; exit 1", "error"),
        ("cat /dev/zero >filler; ls absent; exit $?", "error"),
    ],
)
def test_a_command_has_the_memory_status_only_if_memory_ended_it(command, script, status):
    arguments = [command, "exec", "--json", "--memory", "32", "--", "bash", "-c", script]
    assert json.loads(subprocess.check_output(arguments, stdin=subprocess.DEVNULL))["status"] == status
