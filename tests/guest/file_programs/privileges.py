"""What each capability allows, set-ID bits and chroot. These start as root."""

import ctypes
import itertools
import os
import stat
import struct
import subprocess
from pathlib import Path

from prelude import call, create, in_child, see

CAPSET, PRCTL, SETFSUID = 126, 157, 122
KEEP_CAPABILITIES, NO_NEW_PRIVILEGES = 8, 38
CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, FSETID, SYS_CHROOT, MKNOD, SETFCAP = 0, 1, 2, 3, 4, 18, 27, 31
OWNER, STRANGER = 4001, 4002
FILE_CAPABILITY = struct.pack("5I", 0x2000001, 1 << DAC_READ_SEARCH, 0, 0, 0)


def become(user, *capabilities):
    call(PRCTL, KEEP_CAPABILITIES, 1, 0, 0, 0)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    bits = sum(1 << capability for capability in capabilities)
    call(
        CAPSET,
        ctypes.create_string_buffer(struct.pack("II", 0x20080522, 0)),
        struct.pack("II16x", bits, bits),
    )


def make(name, mode, user=OWNER, group=OWNER):
    if stat.S_ISDIR(mode):
        os.mkdir(name)
    else:
        os.close(create(name, b"data"))
    os.chown(name, user, group)
    os.chmod(name, stat.S_IMODE(mode))


def enter_new(name):
    os.mkdir(name)
    os.chdir(name)
    os.chmod(".", 0o777)


def mode_of(name):
    return oct(os.stat(name).st_mode)


def each_capability():
    def attempt():
        enter_new(str(capabilities))
        for name, mode in {"private": 0o600, "set-id": 0o6777, "closed": 0o40700, "sticky": 0o41777}.items():
            make(name, mode)
        make("closed/file", 0o666)
        make("sticky/file", 0o666)
        become(STRANGER, *capabilities)
        see(Path("private").read_bytes)
        see(Path("private").write_bytes, b"new")
        print([os.access("private", how) for how in (os.R_OK, os.W_OK, os.X_OK)])
        see(os.listdir, "closed")
        see(Path("closed/file").read_bytes)
        see(os.mkdir, "closed/new")
        see(os.unlink, "sticky/file")
        see(os.utime, "private")
        see(os.utime, "private", (1, 2))
        see(lambda: bool(os.open("set-id", os.O_NOATIME)))
        see(os.chown, "set-id", -1, 77)
        see(os.chmod, "private", 0o2755)
        see(os.setxattr, "private", "security.capability", FILE_CAPABILITY)
        see(os.chown, "private", STRANGER, -1)
        print(mode_of("private"), mode_of("set-id"))
        see(os.mknod, "device", stat.S_IFCHR, os.makedev(1, 3))
        see(os.chroot, ".")

    single = (CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, FSETID, SYS_CHROOT, MKNOD, SETFCAP)
    for capabilities in [(), *((one,) for one in single), (FOWNER, FSETID), (FOWNER, CHOWN)]:  # noqa: B007
        print(capabilities, flush=True)
        in_child(attempt)


def set_id_bits_are_cleared():
    changes = {
        "write": lambda name: os.write(os.open(name, os.O_WRONLY), b"x"),
        "empty write": lambda name: os.write(os.open(name, os.O_WRONLY), b""),
        "truncate": lambda name: os.truncate(name, 1),
        "open": lambda name: os.close(os.open(name, os.O_WRONLY | os.O_TRUNC)),
        "allocate": lambda name: os.posix_fallocate(os.open(name, os.O_WRONLY), 0, 9000),
        "send": lambda name: os.sendfile(os.open(name, os.O_WRONLY), os.open("source", 0), 0, 2),
        "chown": lambda name: os.chown(name, -1, -1),
        "rename": lambda name: os.rename(name, name),
    }
    cases = list(itertools.product(changes, (0o6777, 0o6766)))

    def attempt():
        enter_new(str(identity))
        make("source", 0o644)
        for case in cases:
            make(str(case), case[1])
        become(*identity)
        for case in cases:
            see(changes[case[0]], str(case))
            print(case, mode_of(str(case)), flush=True)

    for identity in [(OWNER,), (STRANGER,), (STRANGER, FSETID), (STRANGER, FOWNER)]:  # noqa: B007
        in_child(attempt)


def set_group_id_directory():
    def attempt():
        become(STRANGER)
        for mode in (0o2755, 0o2644):
            os.close(os.open(f"shared/{mode}", os.O_CREAT, mode))
        os.mkdir("shared/directory")
        print(sorted((mode_of(path), path.stat().st_gid) for path in Path("shared").iterdir()), flush=True)

    os.chmod(".", 0o755)
    make("shared", 0o42777)
    in_child(attempt)


def privileged_attributes():
    def attempt():
        become(OWNER)
        print(sorted(name for name in os.listxattr("file") if "selinux" not in name))
        for name in ("trusted.a", "security.a"):
            see(os.getxattr, "file", name)
            see(os.removexattr, "file", name)

    os.chmod(".", 0o755)
    make("file", 0o755)
    for name in ("trusted.a", "security.a"):
        os.setxattr("file", name, b"value")
    see(os.setxattr, "file", "security.capability", b"short")
    for change in (lambda: None, lambda: os.chown("file", OWNER, -1), lambda: create("file", b"x")):
        os.setxattr("file", "security.capability", FILE_CAPABILITY)
        change()
        see(os.getxattr, "file", "security.capability")
    in_child(attempt)


def access_goes_by_the_real_user():
    make("private", 0o600, 0, 0)
    os.chmod(".", 0o755)
    for real, effective in ((STRANGER, 0), (0, STRANGER)):
        os.setresuid(0, 0, 0)
        os.setresuid(real, effective, 0)
        print(os.access("private", os.R_OK))
        see(Path("private").read_bytes)
    os.setresuid(0, 0, 0)
    call(SETFSUID, STRANGER)
    see(Path("private").read_bytes)


def status_shows_capabilities():
    def attempt():
        become(STRANGER, CHOWN, MKNOD)
        call(PRCTL, NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        wanted = ("CapInh", "CapPrm", "CapEff", "CapAmb", "NoNewPrivs")
        print([line for line in Path("/proc/self/status").read_text().split("\n") if line.startswith(wanted)])
        print(
            subprocess.check_output(["sh", "-c", "echo 9 >/proc/self/oom_score_adj; id -u"], cwd="/"),
            flush=True,
        )

    in_child(attempt)


def changing_the_root():
    os.makedirs("root/inner")
    create("outside")
    create("root/file", b"inside")
    os.symlink("/file", "root/inner/absolute")
    os.symlink("../../../outside", "root/inner/climbing")
    before, proc = os.open(".", os.O_PATH), os.open("/proc", os.O_PATH)
    for path in ("absent", "outside", "root"):
        see(os.chroot, path)
    buffer = ctypes.create_string_buffer(4096)
    call(79, buffer, 4096)
    print(buffer.value.startswith(b"(unreachable)/"), sorted(os.listdir()))
    os.chdir("/inner")
    print(os.getcwd(), sorted(os.listdir("../..")), os.stat("/..") == os.stat("/"))
    see(Path("absolute").read_bytes)
    see(Path("climbing").read_bytes)
    see(os.readlink, f"self/fd/{os.open('/file', 0)}", dir_fd=proc)
    see(os.readlink, "self/root", dir_fd=proc)
    see(os.rmdir, "/")
    in_child(lambda: print(sorted(os.listdir("/")), flush=True))
    os.fchdir(before)
    os.chroot(".")
    print(sorted(os.listdir("/")))
