"""Ordinary work with files, as a user other than root."""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import shutil
import signal
import socket
import sqlite3
import stat
import struct
import subprocess
import termios
import time
from pathlib import Path

from prelude import create, described, in_child, see


def long_paths():
    for length in (255, 256):
        see(os.mkdir, "n" * length)
    for length in (4095, 4096):
        see(os.listdir, "." + "/" * (length - 1))
    create("0", b"end")
    for number in range(41):
        os.symlink(str(number), str(number + 1))
    see(Path("40").read_bytes)
    see(Path("41").read_bytes)
    see(os.stat, "")
    see(os.rmdir, "n" * 255 + "/..")
    see(os.rmdir, "/")


def renaming_with_slashes():
    create("file")
    os.mkdir("directory")
    see(os.rename, "file/", "other")
    see(os.rename, "file", "other/")
    see(os.rename, "directory/", "other/")


def removed_directory():
    os.makedirs("a/b")
    os.chdir("a/b")
    os.rename("../../a", "../../c")
    print(os.getcwd()[-4:])
    os.rmdir("../b")
    see(os.getcwd)
    see(os.mkdir, "x")
    see(os.listdir, "..")
    print(os.stat(".").st_nlink)


def listing_while_changing():
    names = {f"file{number}" for number in range(5000)}
    for name in names:
        os.close(create(name))
    seen = []
    for entry in os.scandir():
        seen.append(entry.name)
        if len(seen) % 2:
            os.unlink(entry.name)
    print(len(seen), set(seen) == names, len(os.listdir()))


def holes():
    descriptor = create("sparse")
    os.pwrite(descriptor, b"x" * 8192, 1 << 40)
    for offset in (0, 1 << 40, (1 << 40) + 8192):
        see(os.lseek, descriptor, offset, os.SEEK_DATA)
        see(os.lseek, descriptor, offset, os.SEEK_HOLE)
    print(os.fstat(descriptor).st_blocks, os.pread(descriptor, 4, (1 << 40) - 2))
    os.ftruncate(descriptor, (1 << 40) + 1)
    print(os.fstat(descriptor).st_blocks)


def mappings():
    descriptor = create("mapped", b"a" * 5000)
    shared = mmap.mmap(descriptor, 0)
    private = mmap.mmap(descriptor, 0, flags=mmap.MAP_PRIVATE)
    shared[0:1] = b"s"
    private[1:2] = b"p"
    os.pwrite(descriptor, b"w", 4999)
    print(os.pread(descriptor, 3, 0), shared[-2:], private[:3])
    in_child(lambda: shared.write(b"child"))
    print(os.pread(descriptor, 6, 0))
    os.ftruncate(descriptor, 0)
    os.ftruncate(descriptor, 5000)
    os.pwrite(descriptor, b"again", 4096)
    print(shared[:2], shared[4096:4102])


def nameless_files():
    descriptor = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o600)
    os.write(descriptor, b"kept")
    print(os.listdir(), os.fstat(descriptor).st_nlink)
    os.link(f"/proc/self/fd/{descriptor}", "named", dst_dir_fd=os.open(".", os.O_PATH), follow_symlinks=True)
    see(Path("named").read_bytes)
    memory = os.memfd_create("note")
    os.write(memory, b"in memory")
    print(described(memory), Path(f"/dev/fd/{memory}").read_bytes())


def descriptor_links():
    descriptor = create("first", b"data")
    os.rename("first", "second")
    print(described(descriptor))
    os.unlink("second")
    print(described(descriptor), Path(f"/proc/self/fd/{descriptor}").read_bytes())
    reader, writer = os.pipe()
    print(described(reader) == described(writer) == f"pipe:[{os.fstat(reader).st_ino}]")
    Path(f"/dev/fd/{writer}").write_bytes(b"piped")
    see(os.read, reader, 10)
    os.close(reader)
    see(os.stat, f"/dev/fd/{reader}")
    print(os.path.samefile("/proc/self/cwd", "."), os.readlink("/proc/self") == str(os.getpid()))


def path_descriptors():
    os.symlink("target", "link")
    descriptor = os.open("link", os.O_PATH | os.O_NOFOLLOW)
    print(stat.S_ISLNK(os.fstat(descriptor).st_mode))
    see(os.readlink, "", dir_fd=descriptor)
    see(os.read, descriptor, 1)
    see(os.open, "link", os.O_RDONLY | os.O_NOFOLLOW)
    create("link", b"made through the link")
    see(Path("target").read_bytes)


def descriptors():
    descriptor = create("file", b"0123456789")
    see(fcntl.fcntl, descriptor, fcntl.F_DUPFD, 300)
    see(os.read, 300, 3)
    see(os.read, descriptor, 3)
    see(fcntl.ioctl, descriptor, termios.FIONREAD, bytes(4))
    print(os.get_inheritable(300), os.get_inheritable(descriptor))
    os.set_blocking(300, False)
    see(fcntl.fcntl, descriptor, fcntl.F_GETFL)
    os.closerange(200, 400)
    see(os.fstat, 300)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor + 1, 100))
    see(create, "never")
    see(os.dup2, 0, 50)
    print(os.path.exists("never"))


def size_limit():
    signal.signal(signal.SIGXFSZ, lambda *_: print("SIGXFSZ"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
    descriptor = create("file")
    see(os.write, descriptor, b"x" * 20)
    see(os.write, descriptor, b"x")
    see(os.ftruncate, descriptor, 11)


def vectors():
    reader, writer = os.pipe()
    see(os.writev, writer, [b"ab", b"", b"cd"])
    parts = [bytearray(4), bytearray(1000)]
    see(os.readv, reader, parts)
    see(os.pread, reader, 1, 0)
    left, right = socket.socketpair(type=socket.SOCK_DGRAM)
    os.writev(left.fileno(), [b"one ", b"datagram"])
    see(right.recv, 100)
    descriptor = create("file", b"0123456789")
    see(os.pwritev, descriptor, [b"a", b"b"], 0, os.RWF_APPEND)
    see(os.preadv, descriptor, parts, 7)
    print(parts[0], parts[1][:2])


def copying():
    data = bytes(range(256)) * 1000
    source, target = create("source", data), create("target")
    see(os.sendfile, target, source, 5, 1 << 20)
    see(os.copy_file_range, source, target, 5)
    print(Path("target").read_bytes() == data[5:] + data[:5])
    see(os.copy_file_range, source, source, 100, 0, 50)
    reader, writer = os.pipe()
    see(os.splice, source, writer, 4)
    see(os.splice, reader, target, 100, offset_dst=0)
    see(os.pread, target, 6, 0)
    os.utime("source", ns=(1, 2))
    shutil.copy2("source", "copy")
    print(Path("copy").read_bytes() == data, os.stat("copy").st_mtime_ns)


def times():
    os.mkdir("directory")
    descriptor = create("directory/file")
    for change, subject in [
        (lambda: os.write(descriptor, b"x"), "directory/file"),
        (lambda: os.chmod(descriptor, 0o600), "directory/file"),
        (lambda: os.ftruncate(descriptor, 0), "directory/file"),
        (lambda: os.rename("directory/file", "file"), "directory"),
    ]:
        os.utime(subject, ns=(-5, 2**62))
        change()
        status = os.stat(subject)
        print(status.st_atime_ns, abs(status.st_mtime - time.time()) < 60)


def permissions():
    see(os.mkdir, "/usr/new")
    see(os.open, "/etc/passwd", os.O_WRONLY)
    see(os.chmod, "/etc/passwd", 0o666)
    see(os.utime, "/etc/passwd", (0, 0))
    see(os.utime, "/etc/passwd")
    create("mine")
    see(os.chown, "mine", 0, -1)
    see(os.chown, "mine", os.getuid(), os.getgid())
    see(os.mknod, "device", stat.S_IFCHR, os.makedev(1, 3))
    os.umask(0o027)
    os.mkdir("masked")
    os.chmod("masked", os.stat("masked").st_mode | stat.S_ISGID)
    os.mkdir("masked/below")
    print(oct(os.stat("masked/below").st_mode))


def record_locks():
    descriptor = create("file")

    def ask():
        for start in (0, 12, 25, 40):
            request = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, start, 1, 0)
            *answer, owner = struct.unpack("hhqqi4x", fcntl.fcntl(descriptor, fcntl.F_GETLK, request))
            print(answer, owner == os.getppid(), flush=True)

    fcntl.lockf(descriptor, fcntl.LOCK_EX, 20, 0)
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 10, 20)
    fcntl.lockf(descriptor, fcntl.LOCK_SH, 5, 10)
    in_child(ask)
    os.close(create("file"))
    in_child(ask)


def deadlock():
    descriptor = create("file")
    reader, writer = os.pipe()
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, 0)
    child = os.fork()
    if not child:
        fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, 1)
        os.write(writer, b".")
    else:
        os.read(reader, 1)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, 1 if child else 0)
    except OSError as error:
        print(error.errno == errno.EDEADLK, flush=True)
    os.close(descriptor)
    if not child:
        os._exit(0)
    os.wait()


def database():
    writer, reader = (sqlite3.connect("data.db", timeout=0) for _ in range(2))
    writer.execute("pragma journal_mode = wal")
    writer.execute("create table numbers (number)")
    writer.executemany("insert into numbers values (?)", ((number,) for number in range(20000)))
    print(reader.execute("select count(*) from numbers").fetchall())
    writer.commit()
    print(reader.execute("select sum(number) from numbers").fetchall(), sorted(os.listdir()))


def devices():
    for name in ("null", "zero", "full", "urandom"):
        descriptor = os.open(f"/dev/{name}", os.O_RDWR | os.O_TRUNC)
        data = os.read(descriptor, 5000)
        status = os.fstat(descriptor)
        print(len(data), any(data), oct(status.st_mode), status.st_rdev, os.isatty(descriptor))
        see(os.write, descriptor, b"abc")
    _master, slave = os.openpty()
    print(os.path.basename(os.ttyname(slave)) in os.listdir("/dev/pts"))
    see(os.lseek, slave, 0, os.SEEK_CUR)


def fifos():
    os.mkfifo("fifo")
    see(os.open, "fifo", os.O_WRONLY | os.O_NONBLOCK)
    if not os.fork():
        Path("fifo").write_bytes(b"through")
        os._exit(0)
    see(Path("fifo").read_bytes)
    os.wait()


def bad_addresses():
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor, nowhere, count = create("file", b"data"), ctypes.c_void_p(8), ctypes.c_size_t(1)
    for function, *arguments in [
        (libc.open, nowhere, 0),
        (libc.read, descriptor, nowhere, count),
        (libc.write, descriptor, nowhere, count),
        (libc.readv, descriptor, nowhere, 1),
        (libc.getcwd, nowhere, ctypes.c_size_t(4096)),
    ]:
        function(*arguments)
        print(errno.errorcode[ctypes.set_errno(0)])


def processes():
    child = subprocess.Popen(["cat", "-"], stdin=-1, stdout=-1, env={"PATH": "/usr/bin:/bin"})
    os.write(child.stdin.fileno(), b".")
    child.stdout.read(1)
    folder = Path("/proc", str(child.pid))
    print(*((folder / name).read_bytes() for name in ("cmdline", "environ", "comm")))
    fields = (folder / "stat").read_text().split()
    print(len(fields), int(fields[3]) == os.getpid(), sorted(os.listdir(folder / "fd")))
    print(os.listdir(folder / "task") == [folder.name], folder.name in os.listdir("/proc"))
    print(os.readlink(folder / "exe") in (folder / "maps").read_text())
    child.communicate()
    print(folder.exists(), folder.name in os.listdir("/proc"))


def shell_tools():
    script = """
        mkdir -p a/b/c && echo needle > a/b/c/file && ln -s b a/link && cp -a a copy && mv copy/b copy/moved
        grep -r needle . | sort; find . -type l | sort; cat <(echo substituted) /dev/stdin <<< here
        tar cf - a | (mkdir out && tar xf - -C out); diff -r a out/a && rm -r a copy out; ls -A | wc -l
    """
    subprocess.run(["bash", "-c", script], check=True)
