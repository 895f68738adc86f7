"""The host's file requests, made through libmayfly by file_requests.c."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def ask(command, tmp_path_factory):
    """ask("write PATH TEXT", ...) gives a line for each request."""
    program = tmp_path_factory.mktemp("requests") / "file_requests"
    library = Path(command).parent.parent / "lib"
    flags = ["-D_GNU_SOURCE", f"-I{HERE.parent.parent}/vmm/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    subprocess.run(["cc", *flags, HERE / "file_requests.c", "-lmayfly", "-o", program], check=True)

    def answers(*requests):
        arguments = [word for request in requests for word in [*request.split(), ""][:3]]
        return subprocess.check_output([program, *arguments], text=True).splitlines()

    return answers


def check(ask, *steps):
    requests, expected = zip(*steps, strict=True)
    assert list(zip(requests, ask(*requests), strict=True)) == list(zip(requests, expected, strict=True))


def test_writing_and_reading(ask):
    large = "0123456789" * 13000
    check(
        ask,
        (f"write a/b/file {large}", "ok"),
        ("read /home/user/a/b/file", f"ok {large}"),
        ("read a/b/file 129999", "EFBIG"),
        ("write a/b/file short", "ok"),
        ("read a/b/file 5", "ok short"),
        ("write a/b/file/below x", "ENOTDIR"),
        ("read a", "EISDIR"),
        ("read absent", "ENOENT"),
        ("read /dev/zero", "EINVAL"),
        ("read /proc/sys/kernel/ostype 3", "EFBIG"),
    )


def test_requests_have_the_rights_of_their_user(ask):
    check(
        ask,
        ("write /opt/new/file x", "EACCES"),
        ("root-write /tmp/file x", "ok"),
        ("stat /tmp/file", "ok file:100644:0:"),
        ("write /tmp/file y", "EACCES"),
        ("remove /tmp/file", "EPERM"),
        ("root-remove /proc", "EBUSY"),
        ("root-remove /", "EINVAL"),
    )


def test_directories(ask):
    check(
        ask,
        ("mkdir a/b/", "ok"),
        ("mkdir a/b", "EEXIST"),
        ("stat a/b/", "ok b:40755:1000:"),
        ("stat /dev/fd", "ok fd:120777:0:/proc/self/fd"),
        ("move absent x/y", "ENOENT"),
        ("move a c/d", "ok"),
        ("list .", "ok c:40755:1000:"),
        ("list c/d/b", "ok"),
        ("list /etc/passwd", "ENOTDIR"),
        ("write " + "c/" * 1000 + "deep x", "ok"),
        ("remove c", "ok"),
        ("list .", "ok"),
        ("root-remove /usr", "ok"),
        ("stat /usr", "ENOENT"),
    )


def test_listing_that_spans_frames(ask):
    names = [f"{number:0200}" for number in range(400)]
    listing = ask(*(f"write {name}" for name in names), "list .")[-1]
    assert listing.split()[1:] == [f"{name}:100644:1000:" for name in names]


def test_replacing_a_file_of_the_image(ask):
    large = "0123456789" * 13000
    check(
        ask,
        ("root-write /etc/passwd short", "ok"),
        ("read /etc/passwd", "ok short"),
        (f"root-write /etc/group {large}", "ok"),
        ("read /etc/group", f"ok {large}"),
        (f"root-write /bin/bash {large}", "ok"),
        ("read /bin/bash", f"ok {large}"),
        ("root-write /bin/bash", "ok"),
        ("read /bin/bash", "ok"),
    )
