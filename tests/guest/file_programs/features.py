"""Extended attributes, inotify, seals, openat2 and /proc, as a user other than root."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import random
import select
import struct
import subprocess
import sys
import termios
import threading
from pathlib import Path

from prelude import call, create, see

INOTIFY_INIT, INOTIFY_ADD, INOTIFY_REMOVE, OPENAT2 = 294, 254, 255, 437
IN_MODIFY, IN_CREATE, IN_DELETE, IN_ALL = 2, 0x100, 0x200, 0xFFF
IN_ONLYDIR, IN_DONT_FOLLOW, IN_EXCL_UNLINK = 1 << 24, 1 << 25, 1 << 26
IN_MASK_CREATE, IN_MASK_ADD, IN_ONESHOT = 1 << 28, 1 << 29, 1 << 31
AT_FDCWD = -100


def user_names(path, **options):
    return sorted(name for name in os.listxattr(path, **options) if name.startswith("user."))


def attributes():
    file = create("file")
    os.link("file", "second")
    for flags in (os.XATTR_REPLACE, os.XATTR_CREATE, os.XATTR_CREATE, os.XATTR_REPLACE, 0, 4):
        see(os.setxattr, "file", "user.a", b"\0value %d" % flags, flags)
        see(os.getxattr, "second", "user.a")
    for name in ("user.", "user." + "n" * 250, "user." + "n" * 251, "", "other.a", "trusted.a", "security.a"):
        see(os.setxattr, file, name, b"")
        see(os.getxattr, file, name)
        see(os.removexattr, file, name)
    for size in (65536, 65537):
        see(os.setxattr, file, "user.large", b"x" * size)
    print(len(os.getxattr(file, "user.large")), user_names(file))
    for size in (0, 3, 100):
        see(call, 191, b"file", b"user.a", ctypes.create_string_buffer(100), size)
    see(call, 194, b"file", ctypes.create_string_buffer(100), 3)
    os.unlink("file")
    os.unlink("second")
    see(os.removexattr, file, "user.a")
    see(os.removexattr, file, "user.a")
    print(user_names(file))


def attributes_follow_permissions():
    create("file")
    os.mkdir("directory")
    os.symlink("file", "link")
    os.mkfifo("fifo")
    for name in ("file", "directory", "link", "fifo", "absent"):
        see(os.setxattr, name, "user.a", b"1", follow_symlinks=False)
        see(os.getxattr, name, "user.a", follow_symlinks=False)
    see(os.getxattr, "link", "user.a")
    for mode in (0o400, 0o200):
        os.chmod("file", mode)
        see(os.setxattr, "file", "user.a", b"2")
        see(os.getxattr, "file", "user.a")
        see(user_names, "file")
    see(os.getxattr, os.open("file", os.O_PATH), "user.a")
    see(os.setxattr, os.pipe()[0], "user.a", b"")
    see(os.getxattr, "/proc/self/status", "user.a")


class Watcher:
    def __init__(self):
        self.descriptor = call(INOTIFY_INIT, os.O_NONBLOCK)
        self.cookies = {0: 0}

    def add(self, path, mask=IN_ALL):
        return call(INOTIFY_ADD, self.descriptor, os.fsencode(path), mask)

    def take(self):
        data, events = b"", []
        while select.select([self.descriptor], [], [], 0)[0]:
            data += os.read(self.descriptor, 1 << 20)
        at = 0
        while at < len(data):
            watch, mask, cookie, size = struct.unpack_from("iIII", data, at)
            name = data[at + 16 : at + 16 + size].rstrip(b"\0")
            events.append((watch, hex(mask), self.cookies.setdefault(cookie, len(self.cookies)), size, name))
            at += 16 + size
        return events

    def after(self, function, *arguments):
        with contextlib.suppress(OSError):
            function(*arguments)
        print(function.__name__, self.take())


def watching_a_file():
    watcher = Watcher()
    watcher.add(".")
    file = create("file")
    watcher.add("file")
    watcher.after(os.write, file, b"data")
    watcher.after(os.pread, file, 2, 0)
    watcher.after(os.ftruncate, file, 1)
    watcher.after(os.posix_fallocate, file, 0, 9000)
    watcher.after(os.fchmod, file, 0o600)
    watcher.after(os.utime, "file")
    watcher.after(os.link, "file", "second")
    watcher.after(os.unlink, "second")
    watcher.after(os.rename, "file", "a name of sixteen")
    watcher.after(os.close, file)
    watcher.after(Path("a name of sixteen").read_bytes)
    watcher.after(Path("other").write_bytes, b"x")
    watcher.after(os.rename, "other", "a name of sixteen")
    watcher.after(os.symlink, "other", "link")
    watcher.after(os.mkdir, "directory")
    watcher.add("directory")
    watcher.after(os.rmdir, "directory")


def watching_random_changes():
    chance, watcher = random.Random(1), Watcher()
    watcher.add(".")
    for _ in range(600):
        first, second = ("/".join(chance.choices("abc", k=chance.choice([1, 1, 2]))) for _ in range(2))
        steps = [
            (os.mkdir, first),
            (os.rmdir, first),
            (os.unlink, first),
            (os.rename, first, second),
            (os.chmod, first, 0o755),
            (Path(first).write_bytes, b"x"),
            (watcher.add, first),
        ]
        watcher.after(*chance.choice(steps))


def watch_flags():
    watcher = Watcher()
    file = create("file")
    os.symlink("absent", "link")
    os.mkdir("closed", 0o300)
    for path, mask in [
        ("file", 0),
        ("file", IN_ALL | IN_ONLYDIR),
        ("link", IN_ALL),
        ("link", IN_ALL | IN_DONT_FOLLOW),
        ("closed", IN_ALL),
        (".", IN_CREATE),
        (".", IN_DELETE | IN_MASK_CREATE),
        (".", IN_DELETE | IN_MASK_CREATE | IN_MASK_ADD),
        (".", IN_DELETE | IN_MODIFY | IN_EXCL_UNLINK | IN_MASK_ADD),
        ("file", IN_MODIFY | IN_ONESHOT),
    ]:
        see(watcher.add, path, mask)
    for _ in range(2):
        watcher.after(os.write, file, b"x")
    watcher.after(os.unlink, "file")
    watcher.after(os.write, file, b"x")
    os.mkdir("new")
    print(fcntl.ioctl(watcher.descriptor, termios.FIONREAD, bytes(4)))
    see(os.read, watcher.descriptor, 16)
    for watch in (2, 2, 99):
        see(call, INOTIFY_REMOVE, watcher.descriptor, watch)
    see(call, INOTIFY_REMOVE, file, 1)
    print(watcher.take())
    see(os.read, watcher.descriptor, 100)


def too_many_events():
    watcher, files = Watcher(), [create("a"), create("b")]
    watcher.add(".", IN_MODIFY)
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    for number in range(2 * limit + 50):
        os.pwrite(files[number // 2 % 2], b"x", 0)
    events = watcher.take()
    print(len(events) - limit, events[-1])
    watcher.after(os.write, files[0], b"x")


def seals():
    see(fcntl.fcntl, os.memfd_create("plain"), fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
    for seal in (fcntl.F_SEAL_SEAL, fcntl.F_SEAL_SHRINK, fcntl.F_SEAL_GROW, fcntl.F_SEAL_WRITE, 16, 1 << 10):
        file = os.memfd_create("sealed", os.MFD_ALLOW_SEALING)
        os.write(file, b"x" * 8192)
        with mmap.mmap(file, 0):
            see(fcntl.fcntl, file, fcntl.F_ADD_SEALS, seal)
        see(fcntl.fcntl, file, fcntl.F_ADD_SEALS, seal)
        print(fcntl.fcntl(file, fcntl.F_GET_SEALS) & 31)
        see(os.pwrite, file, b"y", 0)
        see(os.pwrite, file, b"y", 9000)
        see(os.posix_fallocate, file, 0, 20000)
        see(os.ftruncate, file, 4096)
        see(lambda file: mmap.mmap(file, 4096)[:1], file)
        see(lambda file: mmap.mmap(file, 4096, mmap.MAP_PRIVATE)[:1], file)


def restricted_opening():
    def opens(directory, path, resolve):
        return bool(call(OPENAT2, directory, path, struct.pack("QQQ", os.O_RDONLY, 0, resolve), 24))

    os.makedirs("top/below")
    os.mkdir("top/proc")
    create("top/proc/version")
    create("top/file")
    for name, target in {"absolute": "/proc/version", "up": "../top/file", "near": "below/../file"}.items():
        os.symlink(target, f"top/{name}")
    top = os.open("top", os.O_PATH)
    for path in (b"file", b"absolute", b"up", b"near", b"../file", b"/file", b"/proc/self/cwd"):
        for resolve in (0, 1, 2, 4, 8, 16, 24):
            see(opens, top, path, resolve)
    for size in (16, 32, 40, 8192):
        see(lambda size: bool(call(OPENAT2, AT_FDCWD, b"top", bytes(39) + b"\1" + bytes(8192), size)), size)


def a_thread_in_proc():
    def describe():
        own = f"{os.getpid()}/task/{threading.get_native_id()}"
        print(os.readlink("/proc/thread-self") == own)
        Path(f"/proc/{own}/comm").write_text("a name that is too long")
        print(Path("/proc/thread-self/comm").read_text(), "a name" in Path("/proc/self/comm").read_text())

    thread = threading.Thread(target=describe)
    thread.start()
    thread.join()
    adjustment = Path("/proc/self/oom_score_adj")
    for text in ("999\n", "1001", "-1000", "", "1x", "1000"):
        see(adjustment.write_text, text)
    print(subprocess.check_output(["cat", adjustment]))


def a_zombie_in_proc():
    child = subprocess.Popen(["sleep", "0"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    print(Path(f"/proc/{child.pid}/stat").read_text().split()[1:3])
    see(Path(f"/proc/{child.pid}/cmdline").read_bytes)


def a_title_in_proc():
    code = """if True:
        import ctypes
        start, end = map(int, open("/proc/self/stat").read().split()[47:49])
        title = b"t" * (end - start + 20) + bytes(1)
        ctypes.memmove(start, title, len(title))
        print(open("/proc/self/cmdline", "rb").read() == title)
    """
    subprocess.run([sys.executable, "-c", code], env={"ROOM": "x" * 100}, check=True)
