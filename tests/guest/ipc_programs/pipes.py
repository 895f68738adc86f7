"""Pipes, polling, and event and timer files."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import termios
import threading
import time

from prelude import events, see


def pipe_ends():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    events(reader), events(writer)
    see(os.read, reader, 1), see(os.read, writer, 1), see(os.write, reader, b"x")
    see(os.lseek, reader, 0, os.SEEK_SET)
    see(os.writev, writer, [b"ab", b"", b"cde"])
    see(fcntl.ioctl, reader, termios.FIONREAD, bytes(4))
    os.close(writer)
    events(reader)
    see(os.readv, reader, [bytearray(1), bytearray(9)]), see(os.read, reader, 1)
    events(reader)
    reader, writer = os.pipe()
    os.close(reader)
    events(writer)
    signal.signal(signal.SIGPIPE, lambda *_: print("SIGPIPE"))
    see(os.write, writer, b""), see(os.write, writer, b"x")


def pipe_capacity():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    see(fcntl.fcntl, writer, fcntl.F_SETPIPE_SZ, 5000)
    see(os.write, writer, bytes(20000)), see(os.write, writer, b"x")
    events(writer)
    see(fcntl.fcntl, reader, fcntl.F_SETPIPE_SZ, 1)
    os.read(reader, 100)
    see(os.write, writer, bytes(101))
    os.read(reader, 3996)
    events(writer)


def small_writes_are_never_mixed():
    reader, writer = os.pipe()
    for letter in b"abcd":
        if not os.fork():
            for _ in range(200):
                os.write(writer, bytes([letter]) * 4000)
            os._exit(0)
    os.close(writer)
    data = b"".join(iter(lambda: os.read(reader, 1234), b""))
    print(len(data), {len(set(data[start : start + 4000])) for start in range(0, len(data), 4000)})


def named_pipes():
    os.mkfifo("fifo")
    see(os.open, "fifo", os.O_WRONLY | os.O_NONBLOCK)
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    events(reader), see(os.read, reader, 1)
    writer = os.open("fifo", os.O_WRONLY)
    see(os.read, reader, 1), see(os.write, writer, b"lost")
    os.close(writer)
    events(reader)
    os.close(reader)
    script = "echo one > fifo & cat fifo; cat fifo & echo two > fifo; wait; cat <(echo three)"
    subprocess.run(["bash", "-c", script], check=True)


def select_sets():
    reader, writer = os.pipe()
    both = [reader, writer]
    see(select.select, both, both, both, 0)
    see(select.select, [reader], [], [], 0.01)
    threading.Timer(0.02, os.close, [writer]).start()
    see(select.select, [reader], [], [reader])
    see(select.select, [writer], [], [], 0)
    events(writer)


def signals_interrupt_waits():
    def expire(*_):
        raise TimeoutError

    reader, _ = os.pipe()
    poller, epoll = select.poll(), select.epoll()
    poller.register(reader), epoll.register(reader)
    signal.signal(signal.SIGALRM, expire)
    for call in [(os.read, reader, 1), (poller.poll,), (epoll.poll,), (select.select, [reader], [], [])]:

        def wait(function, *arguments):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            function(*arguments)

        see(wait, *call)


def epoll_triggers():
    for mode in (0, select.EPOLLET, select.EPOLLONESHOT):
        with select.epoll() as epoll:
            reader, writer = os.pipe()
            epoll.register(reader, select.EPOLLIN | mode)
            see(epoll.poll, 0)
            os.write(writer, b"abc")
            see(epoll.poll, 0), see(epoll.poll, 0)
            os.read(reader, 1)
            see(epoll.poll, 0)
            os.write(writer, b"d")
            see(epoll.poll, 0)
            epoll.modify(reader, select.EPOLLIN | mode)
            see(epoll.poll, 0)
            os.close(writer)
            see(epoll.poll, 0)
            os.close(reader)
            see(epoll.poll, 0)


def epoll_bookkeeping():
    inner, outer = select.epoll(), select.epoll()
    reader, writer = os.pipe()
    see(inner.modify, reader, select.EPOLLIN), see(inner.unregister, reader), see(inner.register, 99)
    see(inner.register, reader), see(inner.register, reader), see(inner.register, inner)
    see(inner.register, os.open("file", os.O_CREAT))
    see(outer.register, inner), see(inner.register, outer)
    threading.Timer(0.02, os.write, [writer, b"x"]).start()
    see(outer.poll)
    copy = os.dup(reader)
    os.close(reader)
    see(inner.poll, 0)
    os.close(copy)
    see(inner.poll, 0), see(outer.poll, 0)
    for _ in range(3):
        inner.register(os.eventfd(1), select.EPOLLIN)
    print([inner.poll(0, 2) for _ in range(3)])


def event_files():
    counter = os.eventfd(2, os.EFD_NONBLOCK)
    see(os.eventfd_write, counter, 5), see(os.eventfd_read, counter), see(os.eventfd_read, counter)
    see(os.read, counter, 4), see(os.eventfd_write, counter, 2**64 - 1)
    see(os.eventfd_write, counter, 2**64 - 2), see(os.eventfd_write, counter, 1)
    events(counter)
    semaphore = os.eventfd(2, os.EFD_SEMAPHORE | os.EFD_NONBLOCK)
    for _ in range(3):
        see(os.eventfd_read, semaphore)


def timer_files():
    timer = os.timerfd_create(time.CLOCK_REALTIME, flags=os.TFD_NONBLOCK)
    see(os.read, timer, 8), see(os.timerfd_gettime, timer)
    os.timerfd_settime(timer, initial=0.01)
    events(timer, select.POLLIN)
    see(os.read, timer, 8), see(os.read, timer, 8)
    os.timerfd_settime(timer, flags=os.TFD_TIMER_ABSTIME, initial=time.time() + 1000, interval=5)
    left, interval = os.timerfd_gettime(timer)
    print(900 < left < 1001, interval)
    os.timerfd_settime(timer, initial=0.001, interval=0.001)
    time.sleep(0.05)
    events(timer, select.POLLIN)
    print(int.from_bytes(os.read(timer, 8), "little") >= 49)
    os.timerfd_settime(timer)
    with contextlib.suppress(BlockingIOError):
        print("unexpected", os.read(timer, 8))
