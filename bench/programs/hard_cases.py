"""hard_cases.py NAME N does something that is cheap on Linux and easily dear in a VM, and prints its result.

Each case imports its own modules, since its time is that of the whole process.
"""

import os
import sys
from collections.abc import Callable

MIB = 1 << 20


def print_numbers(n: int) -> None:
    for number in range(n):
        print(number)


def write_lines(n: int) -> None:
    write = sys.stdout.write
    for _ in range(n):
        write("ab\n")


def print_stars(n: int) -> None:
    for _ in range(n):
        print("*", end="")


def _in_child(work: Callable[[], object]) -> int:
    if child := os.fork():
        return child
    work()
    os._exit(0)


def ping_pong(n: int) -> object:
    (question, ask), (answer, reply) = os.pipe(), os.pipe()

    def echo() -> None:
        for _ in range(n):
            os.write(reply, os.read(question, 1))

    child, size = _in_child(echo), 0
    for _ in range(n):
        os.write(ask, b"x")
        size += len(os.read(answer, 1))
    return size, os.waitpid(child, 0)[1]


def pipeline(n: int) -> object:
    return os.system(f"head -c {n * MIB} /dev/zero | cat | wc -c")


def forks(n: int) -> object:
    return [os.waitpid(_in_child(int), 0)[1] for _ in range(n)]


def copy_on_write(n: int) -> object:
    texts = [str(number) for number in range(n)]

    def visit() -> None:
        for _ in texts:
            pass

    return os.waitpid(_in_child(visit), 0)[1]


def shells(n: int) -> object:
    return [os.system("echo hi | cat >/dev/null") for _ in range(n)]


def pool_map(n: int) -> object:
    from multiprocessing import Pool

    with Pool(4) as pool:
        return pool.map(abs, range(n))[-1]


def pool_results(n: int) -> object:
    from multiprocessing import Pool

    with Pool(2) as pool:
        return list(map(len, pool.map(bytes, [n * MIB] * 2)))


def threads(n: int) -> object:
    import threading

    go = threading.Event()
    waiting = [threading.Thread(target=go.wait) for _ in range(n)]
    for thread in waiting:
        thread.start()
    alive = threading.active_count() - 1
    go.set()
    for thread in waiting:
        thread.join()
    return alive


def search_backwards(n: int) -> object:
    text = "a" * 1_000_000
    return sum(text.rfind("b") for _ in range(n))


def compare_wide(n: int) -> object:
    faces = "\U0001f600" * 250_000
    other = faces[:-1] + "x"
    return sum(faces < other for _ in range(n))


def grow_buffers(n: int) -> object:
    import io

    page, size = b"x" * 4096, 0
    for _ in range(n):
        buffer = io.BytesIO()
        for _ in range(1500):
            buffer.write(page)
        size += buffer.tell()
    return size


def large_blocks(n: int) -> object:
    size = 20 * MIB
    for _ in range(n):
        block = b"x" * size
    return len(block)


def touch_at_random(n: int) -> object:
    import mmap
    import random

    memory = mmap.mmap(-1, n * MIB, flags=mmap.MAP_PRIVATE)
    places = list(range(0, n * MIB, 4096))
    random.shuffle(places)
    for place in places:
        memory[place] = 1
    return memory[0], len(places)


def mappings(n: int) -> object:
    import mmap

    return len([mmap.mmap(-1, 4096) for _ in range(n)])


def sleeps(n: int) -> object:
    import time

    start = time.monotonic()
    for _ in range(n):
        time.sleep(0.0001)
    return time.monotonic() - start >= n * 0.0001


def recursion(n: int) -> object:
    def depth(left: int) -> int:
        return left and depth(left - 1) + 1

    sys.setrecursionlimit(10**7)
    return depth(n)


def large_reads(n: int) -> object:
    reader, writer = os.pipe()
    return sum(os.write(writer, b"x") + len(os.read(reader, 32 * MIB)) for _ in range(n))


def processes(n: int) -> object:
    reader, writer = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, reader, 0)]
    children = [os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=actions) for _ in range(n)]
    os.close(writer)
    return sum(os.waitpid(child, 0)[1] == 0 for child in children)


def files(n: int) -> object:
    for number in range(n):
        with open(f"file{number}", "w") as file:
            file.write("x")
    names = [name for name in os.listdir() if name.startswith("file")]
    for name in names:
        os.unlink(name)
    return len(names)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](int(sys.argv[2])))
