"""Images that are not built on Mayfly's base layer: any of them starts, with what programs expect."""

import io
import os
import shutil
import stat
import subprocess
import tarfile
from pathlib import Path

import pytest

BUSYBOX = Path("/bin/busybox")
TYPES = {stat.S_IFREG: tarfile.REGTYPE, stat.S_IFDIR: tarfile.DIRTYPE, stat.S_IFLNK: tarfile.SYMTYPE}


def file(content=b""):
    return stat.S_IFREG | 0o755, content, 0


def folder(owner=0):
    return stat.S_IFDIR | 0o755, b"", owner


def link(target):
    return stat.S_IFLNK | 0o777, target, 0


@pytest.fixture
def mayfly(command, tmp_path):
    def call(*words):
        environment = os.environ | {"MAYFLY_HOME": str(tmp_path / "home")}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run([command, *words], cwd=tmp_path, env=environment, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    yield call
    shutil.rmtree(tmp_path / "home", ignore_errors=True)


@pytest.fixture
def make_image(mayfly, tmp_path):
    """make_image(files) makes the image `made`, of these files and BusyBox."""

    def import_files(files):
        files = {"bin/busybox": file(BUSYBOX.read_bytes()), "bin/sh": link("busybox")} | files
        with tarfile.open(tmp_path / "root.tar", "w") as tar:
            for name, (mode, content, owner) in files.items():
                member = tarfile.TarInfo(name)
                member.type, member.mode, member.uid = TYPES[stat.S_IFMT(mode)], stat.S_IMODE(mode), owner
                if member.issym():
                    member.linkname, content = content, b""
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        mayfly("image", "import", "made", "root.tar")

    return import_files


@pytest.fixture
def shell(mayfly):
    return lambda script, *flags: mayfly("exec", "--image=made", *flags, "/bin/sh", "-ec", script)


def changed_names(tmp_path):
    with tarfile.open(tmp_path / "layer.tar") as layer:
        return sorted(os.path.normpath(name) for name in layer.getnames())


def test_a_bare_image_gets_what_programs_expect(make_image, shell):
    make_image({})
    assert shell("echo /* /var/*; echo /etc/*; stat -c %a /tmp /var/tmp /dev/shm; hostname -i") == [
        "/bin /dev /etc /home /proc /sys /tmp /var /var/tmp",
        "/etc/hostname /etc/hosts /etc/mtab /etc/resolv.conf",
        *["1777"] * 3,
        "127.0.0.1",
    ]


@pytest.mark.parametrize(
    "files",
    [
        {name: file(b"in the way") for name in ("dev", "proc", "sys", "tmp", "var", "home")},
        {name: link(name) for name in ("dev", "proc", "sys", "tmp", "var", "home")},
        {"tmp": link("/proc/self/cwd"), "var": link("/dev"), "etc": link("/sys"), "home": link("/dev/pts")},
        {"dev/null": file(b"text"), "proc/version": file(), "etc/hosts/below": file(), "etc/mtab": folder()},
    ],
)
def test_an_odd_image_starts(make_image, shell, files):
    make_image(files)
    assert shell("cat /dev/null /proc/sys/kernel/ostype; echo /sys/*") == ["Linux", "/sys/devices /sys/fs"]


def test_the_networks_files_are_the_vms_own(make_image, shell, tmp_path):
    make_image({"etc/hosts": file(b"stale"), "etc/resolv.conf": link("/run/absent"), "tmp": folder()})
    script = "echo 10.0.0.1 db >>/etc/hosts; tail -1 /etc/hosts; cat /etc/resolv.conf; stat -c %a /tmp"
    assert shell(script, "--changes=layer.tar") == ["10.0.0.1 db", "nameserver 127.0.0.53", "755"]
    assert changed_names(tmp_path) == []
    shell("echo >/etc/new; echo >/var/tmp/new", "--changes=layer.tar")
    assert changed_names(tmp_path) == [".", "etc", "etc/new", "var", "var/tmp", "var/tmp/new"]


def test_a_build_can_make_its_own_home_for_user(make_image, shell, mayfly, tmp_path):
    make_image({"home": folder()})
    (tmp_path / "context").mkdir()
    (tmp_path / "context/Dockerfile").write_text("FROM made\nRUN mkdir /home/user && chown 77 /home/user\n")
    mayfly("image", "build", "made", "-f", "context/Dockerfile")
    assert shell("stat -c %u .", "--cwd=/home/user") == ["77"]


def test_the_home_that_a_job_gets_is_no_change(make_image, shell, tmp_path):
    make_image({})
    assert shell("pwd", "--cwd=/home/user", "--changes=layer.tar") == ["/home/user"]
    assert changed_names(tmp_path) == []


def test_root_leaves_the_images_own_home_to_its_owner(make_image, shell):
    make_image({"home/user": folder(77)})
    assert shell("stat -c %u /home/user") == ["77"]
