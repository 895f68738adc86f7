"""random_changes.py SEED COUNT makes random changes under /data, as root. With no arguments, it lists /data.

A change looks up few names, since the kernel has more to find out about those that it has not met.
"""

import contextlib
import ctypes
import mmap
import os
import random
import shutil
import stat
import sys
import zlib

TOP = b"/data"
NAMES = [b"a", b"b", b"c", b"\xff\xfe not UTF-8", "é\n=".encode(), b"n" * 93, b"m" * 255, b".wh"]
ATTRIBUTES = [b"user.a", b"user.\xff b", b"trusted.c", b"security.d"]
TIMES_NS = [0, -1, -1_500_000_000, 1_000_000_000_123_456_789, 2**33 * 10**9, 2**62]
IDS = [0, 1000, 2**21, 2**32 - 2]
RENAMEAT2, AT_FDCWD, RENAME_EXCHANGE = 316, -100, 2
NO_FOLLOW = {"follow_symlinks": False}


def describe(path, first_names):
    status = os.lstat(path)
    facts = [oct(status.st_mode), status.st_uid, status.st_gid, status.st_rdev]
    facts.append(status.st_mtime_ns if status.st_mtime_ns in TIMES_NS else "recent")
    for name in sorted(os.listxattr(path, **NO_FOLLOW)):
        facts += [name, zlib.crc32(os.getxattr(path, name, **NO_FOLLOW))]
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            facts += [status.st_size, zlib.crc32(file.read())]
    if stat.S_ISLNK(status.st_mode):
        facts.append(os.readlink(path))
    if not stat.S_ISDIR(status.st_mode):
        facts += [status.st_nlink, first_names.setdefault(status.st_ino, path)]
    print(ascii([path, *facts]))
    if stat.S_ISDIR(status.st_mode):
        for name in sorted(os.listdir(path)):
            describe(path + b"/" + name, first_names)


def existing(kind=lambda entry: True):
    path = TOP
    while entries := [entry for entry in os.scandir(path) if entry.is_dir(**NO_FOLLOW) or kind(entry)]:
        entry = pick(sorted(entries, key=lambda entry: entry.name))
        path = entry.path
        if not entry.is_dir(**NO_FOLLOW) or (kind(entry) and chance.random() < 0.4):
            break
    return path if path != TOP else TOP + b"/a"


def folder():
    return existing(lambda entry: entry.is_dir(**NO_FOLLOW))


def regular():
    return existing(lambda entry: entry.is_file(**NO_FOLLOW))


def fresh():
    return (
        pick([TOP, folder(), folder(), folder()]) + b"/" + pick([pick(NAMES), b"%d" % chance.randrange(20)])
    )


def write(path):
    if os.path.lexists(path) and not stat.S_ISREG(os.lstat(path).st_mode):
        return
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.pwrite(descriptor, chance.randbytes(pick([0, 1, 512, 5000, 40000])), pick([0, 0, 4090, 300000]))
    os.close(descriptor)


def write_through_a_mapping():
    with open(regular(), "r+b") as file, contextlib.suppress(ValueError), mmap.mmap(file.fileno(), 0) as view:
        view[chance.randrange(len(view))] ^= 1


def replace_folder():
    shutil.rmtree(path := folder())
    pick([os.mkdir, os.mkdir, write, lambda path: os.symlink("absent", path)])(path)


def replace_with_folder():
    os.unlink(path := existing())
    os.mkdir(path)


def move_and_return():
    os.rename(path := existing(), TOP + b"/away")
    os.rename(TOP + b"/away", path)


def change_mode():
    if not os.path.islink(path := existing()):
        os.chmod(path, chance.randrange(0o10000))


GROWING = [
    lambda: os.mkdir(fresh()),
    lambda: os.mkdir(fresh()),
    lambda: write(fresh()),
    lambda: write(fresh()),
    lambda: os.link(existing(), fresh(), **NO_FOLLOW),
    lambda: os.link(regular(), fresh()),
    lambda: os.symlink(pick([b"absent", b"/absent/\xff" * 300]), fresh()),
    lambda: os.mknod(fresh(), pick([stat.S_IFCHR, stat.S_IFBLK, stat.S_IFIFO]), os.makedev(4095, 2**20 - 1)),
    lambda: os.setxattr(existing(), pick(ATTRIBUTES), chance.randbytes(pick([0, 9, 3000])), **NO_FOLLOW),
    lambda: os.utime(existing(), ns=(0, pick(TIMES_NS)), **NO_FOLLOW),
    lambda: os.lchown(existing(), pick(IDS), pick(IDS)),
    change_mode,
]
ALTERING = [
    lambda: write(regular()),
    lambda: os.truncate(regular(), pick([0, 100, 4096, 500000])),
    lambda: os.unlink(existing()),
    lambda: os.rename(existing(), pick([fresh, existing])()),
    lambda: os.rename(folder(), fresh()),
    lambda: ctypes.CDLL(None).syscall(RENAMEAT2, AT_FDCWD, existing(), AT_FDCWD, existing(), RENAME_EXCHANGE),
    lambda: os.removexattr(path := existing(), min(os.listxattr(path, **NO_FOLLOW) or ["x"]), **NO_FOLLOW),
    write_through_a_mapping,
    replace_folder,
    replace_with_folder,
    move_and_return,
]

if sys.argv[1:]:
    chance = random.Random(int(sys.argv[1]))
    pick = chance.choice
    changes = GROWING + ALTERING * 2 if os.path.exists(TOP) else GROWING
    os.makedirs(TOP, exist_ok=True)
    for _ in range(int(sys.argv[2])):
        with contextlib.suppress(OSError):
            pick(changes)()
else:
    describe(TOP, {})
