"""A program for a series. Its argument says what it does before and at its first look at stdin.

It prints a number that it drew as it started, which shows which jobs shared a starting point.
"""

import fcntl
import mmap
import os
import select
import struct
import sys
import termios
import threading
import time

import traces


def in_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(os.read(0, 99)))
    thread.start()
    thread.join()
    return found


def in_child():
    if not os.fork():
        print(os.read(0, 99), flush=True)
        os._exit(0)
    return os.wait()[1], os.lseek(0, 0, os.SEEK_CUR)


def sent():
    reader, writer = os.pipe()
    os.sendfile(writer, 0, 0, 99)
    os.close(writer)
    return os.read(reader, 99)


def moved():
    copy = os.dup(0)
    os.close(0)
    return os.read(copy, 99)


def clocks():
    """No clock jumps across the look, whatever time has passed on the host."""
    names = (time.CLOCK_REALTIME, time.CLOCK_MONOTONIC, time.CLOCK_PROCESS_CPUTIME_ID)
    before = [time.clock_gettime(name) for name in names]
    os.read(0, 99)
    time.sleep(0.001)  # After a sleep, the kernel would correct its time of day.
    return [0 <= time.clock_gettime(name) - start < 0.9 for name, start in zip(names, before, strict=True)]


def timer():
    fired = threading.Event()
    threading.Timer(0.05, fired.set).start()
    os.read(0, 99)
    while not fired.is_set():
        pass


def trace():
    name, action = input().split()
    return getattr(traces, name)(action == "leave")


def behave():
    mood = input()
    while mood == "loop":
        pass
    if mood == "wreck":
        traces.triple_fault(True)
    return len(b"x" * (1 << 27)) if mood == "hoard" else "x" * 200 if mood == "chatter" else mood


LOOKS = {
    "read": lambda: hash(sys.stdin.buffer.read()),
    "fstat": lambda: os.fstat(0).st_size,
    "stat": lambda: os.stat("/dev/stdin").st_size,
    "open": lambda: os.read(os.open("/proc/self/fd/0", os.O_RDONLY), 99),
    "map": lambda: mmap.mmap(0, 0, prot=mmap.PROT_READ)[-9:],
    "seek": lambda: os.lseek(0, 0, os.SEEK_END),
    "count": lambda: struct.unpack("i", fcntl.ioctl(0, termios.FIONREAD, bytes(4))),
    "poll": lambda: (select.select([0], [], [], 0), os.read(0, 99)),
    "write": lambda: (os.write(0, b"!"), os.pread(0, 99, 0)),
    "random": lambda: (os.read(0, 99), os.urandom(8)),
    "never": lambda: None,
    "crash": os.abort,
    **{look.__name__: look for look in (in_thread, in_child, sent, moved, clocks, timer, trace, behave)},
}

print(os.urandom(8).hex(), file=sys.stderr)
print("early", flush=True)
print(LOOKS[sys.argv[1]]())
