"""random_calls.py SEED COUNT: makes random file calls under the current directory and prints each result.

The calls are raw, so that the trace depends on the kernel alone. It leaves out what Linux's own file systems
disagree on, such as the size of a directory.
"""

import ctypes
import errno
import os
import random
import stat
import struct
import sys
import zlib

NUMBERS = {
    "read": 0, "write": 1, "open": 2, "close": 3, "stat": 4, "fstat": 5, "lstat": 6, "lseek": 8, "pread": 17,
    "pwrite": 18, "access": 21, "fcntl": 72, "flock": 73, "truncate": 76, "ftruncate": 77, "mkdir": 83,
    "rmdir": 84, "link": 86, "unlink": 87, "symlink": 88, "readlink": 89, "chmod": 90, "chdir": 80,
    "fchdir": 81, "umask": 95, "getdents": 217, "mkdirat": 258, "fallocate": 285, "renameat2": 316,
}  # fmt: skip
AT_FDCWD = -100
syscall = ctypes.CDLL(None, use_errno=True).syscall
syscall.restype = ctypes.c_long
chance = random.Random(int(sys.argv[1]))
pick = chance.choice
buffer = ctypes.create_string_buffer(1 << 16)
descriptors = []


def call(name, *arguments):
    result = syscall(NUMBERS[name], *(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    return errno.errorcode[ctypes.get_errno()] if result < 0 else result


def path():
    names = [pick("abcd") for _ in range(pick([1, 1, 1, 2, 2, 3]))]
    return ("/".join(names) + pick([""] * 12 + ["/", "/.", "//"])).encode()


def offset():
    return pick([0, 1, 4095, 4096, 4097, 9000, 64 * 4096 - 3, 70 * 4096, 2**24, 2**33]) + pick([0, 0, 100])


def size():
    return pick([0, 1, 100, 4096, 5000, 20000])


def show(name, *arguments):
    result = call(name, *arguments)
    print(name, *(a for a in arguments if isinstance(a, (int, bytes))), "=", result)
    return result


def show_status(name, subject):
    if show(name, subject, buffer) == 0:
        links, mode, length = struct.unpack_from("16xQI20xq", buffer)
        print(oct(mode), links, "" if stat.S_ISDIR(mode) else length)


def show_data(name, *arguments):
    count = show(name, *arguments)
    if isinstance(count, int):
        print(zlib.crc32(buffer.raw[:count]))


def open_file():
    flags = pick([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR])
    flags |= pick([0, 0, os.O_CREAT, os.O_CREAT, os.O_CREAT | os.O_EXCL, os.O_DIRECTORY])
    flags |= pick([0, 0, 0, 0, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW])
    name = path()
    result = call("open", name, flags, pick([0o644, 0o644, 0o666, 0o400]))
    print("open", name, oct(flags), "=", result if isinstance(result, str) else "opened")
    if isinstance(result, int):
        descriptors.append(call("fcntl", result, 0, 100))
        call("close", result)
    if len(descriptors) > 6:
        call("close", descriptors.pop(chance.randrange(7)))


def list_directory():
    name = path()
    descriptor = call("open", name, os.O_DIRECTORY)
    if isinstance(descriptor, str):
        return print("list", name, "=", descriptor)
    items = []
    while count := call("getdents", descriptor, buffer, 64):
        at = 0
        while at < count:
            length, kind = struct.unpack_from("HB", buffer, at + 16)
            items.append((buffer[at + 19 : at + length].split(b"\0")[0], kind))
            at += length
    call("close", descriptor)
    return print("list", name, "=", sorted(items))


def rename():
    # Versions of Linux differ on which error a final slash gives when something else is wrong too.
    show("renameat2", AT_FDCWD, path().rstrip(b"/"), AT_FDCWD, path().rstrip(b"/"), pick([0, 0, 1, 2]))


def write(name, descriptor, *position):
    data = chance.randbytes(size())
    show(name, descriptor, ctypes.create_string_buffer(data), len(data), *position)


def lock(descriptor):
    kind = pick([0, 1, 2])
    ctypes.memmove(
        buffer, struct.pack("hhqqi4x", kind, 0, chance.randrange(12), chance.randrange(-3, 6), 0), 32
    )
    command = pick([36, 37, 37]) if kind != 2 else 37  # F_OFD_GETLK and F_OFD_SETLK
    if show("fcntl", descriptor, command, buffer) == 0:
        print("free" if struct.unpack_from("h", buffer)[0] == 2 else "locked")


def seek(descriptor):
    call("fstat", descriptor, buffer)
    if stat.S_ISREG(struct.unpack_from("24xI", buffer)[0]):
        show("lseek", descriptor, pick([offset(), -5]), chance.randrange(3))


BY_PATH = [
    open_file,
    open_file,
    open_file,
    list_directory,
    lambda: show("mkdir", path(), 0o755),
    lambda: show("rmdir", path()),
    lambda: show("unlink", path()),
    lambda: show("unlink", path()),
    lambda: show("link", path(), path()),
    lambda: show("symlink", path(), path()) if chance.random() < 0.4 else None,
    rename,
    rename,
    lambda: show("chmod", path(), pick([0o755] * 8 + [0o555, 0o644, 0o311, 0o1777, 0o4755])),
    lambda: show("access", path(), chance.randrange(8)),
    lambda: show("truncate", path(), offset()),
    lambda: show_status(pick(["stat", "lstat"]), path()),
    lambda: show_data("readlink", path(), buffer, pick([2, 100])),
]
BY_DESCRIPTOR = [
    lambda descriptor: write("write", descriptor),
    lambda descriptor: write("pwrite", descriptor, offset()),
    lambda descriptor: show_data("read", descriptor, buffer, size()),
    lambda descriptor: show_data("pread", descriptor, buffer, size(), offset()),
    lambda descriptor: show("ftruncate", descriptor, offset()),
    lambda descriptor: show("fallocate", descriptor, pick([0, 1, 3]), offset(), size()),
    lambda descriptor: show("flock", descriptor, pick([1, 2, 8]) | 4),
    lambda descriptor: show("mkdirat", descriptor, path(), 0o755),
    lambda descriptor: show_status("fstat", descriptor),
    lock,
    seek,
]

call("umask", 0o022)
home = call("fcntl", call("open", b".", os.O_DIRECTORY), 0, 50)
for step in range(int(sys.argv[2])):
    if step % 400 == 0:  # a tree soon silts up with links and forbidden directories
        call("fchdir", home)
        call("mkdir", b"%d" % step, 0o755)
        call("chdir", b"%d" % step)
        for name in [b"a", b"b", b"a/a", b"a/b"]:
            call("mkdir", name, 0o755)
    if descriptors and chance.random() < 0.4:
        pick(BY_DESCRIPTOR)(pick(descriptors))
    else:
        pick(BY_PATH)()
