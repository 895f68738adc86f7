"""A Dockerfile that installs Debian's Python with apt and a project with pip, from indexes on loopback."""

import contextlib
import functools
import hashlib
import http.server
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import zipfile
from pathlib import Path

import pytest
from debian_root import RELEASE, make_debian

ORDINARY_USER = 54321
# The host's /dev/kvm stays as it is: in a mount namespace of its own, the user gets a node that it owns.
AS_ORDINARY_USER = f"""
mount -t tmpfs tmpfs "$0" && cp -a /dev/kvm "$0" && chown {ORDINARY_USER} "$0/kvm" &&
mount --bind "$0/kvm" /dev/kvm &&
exec setpriv --reuid={ORDINARY_USER} --regid={ORDINARY_USER} --clear-groups --inh-caps=-all env HOME=/ "$@"
"""
DOCKERFILE = """
    FROM debian
    ARG INDEX
    RUN echo "deb [trusted=yes] $INDEX/debian ./" >/etc/apt/sources.list && rm -f /etc/apt/sources.list.d/*
    RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
    RUN useradd --create-home app
    USER app
    WORKDIR /home/app/project
    COPY --chown=app . .
    ENV PATH=/home/app/.local/bin:$PATH
    RUN pip install --break-system-packages --index-url $INDEX/simple -e .
    CMD ["greet"]
    """
PROJECT = {
    "pyproject.toml": """
[build-system]
requires = ["setuptools", "wheel"]
build-backend = "setuptools.build_meta"

[project]
name = "greeter"
version = "1"
dependencies = ["words"]
scripts = {greet = "greeter:main"}
""",
    "greeter.py": "import words\ndef main(): print(words.HELLO, __file__)\n",
}


@pytest.fixture(scope="session")
def debian_packages(kept_folder):
    """A folder of Debian's packages of pip, of all that it needs, and of the wheels that builds need."""
    folder = kept_folder / f"{RELEASE}-pip-packages"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept_folder) as work:
            Path(work, "packages").mkdir()
            flags = ["--variant=extract", "--include=python3-pip,python3-setuptools-whl,python3-wheel-whl"]
            flags += [f"--extract-hook=sync-out /var/cache/apt/archives {work}/packages"]
            make_debian(Path(work, "root.tar"), *flags)
            with contextlib.suppress(OSError):  # Another run of the tests was quicker.
                Path(work, "packages").rename(folder)
    return folder


def write_indexes(root, packages):
    (root / "debian").mkdir(parents=True)
    with (root / "debian/Packages").open("w") as listing:
        for number, package in enumerate(packages.glob("*.deb")):
            content = package.read_bytes()
            (root / f"debian/{number}.deb").symlink_to(package)
            listing.write(subprocess.check_output(["dpkg-deb", "--field", package], text=True))
            listing.write(f"Filename: {number}.deb\nSize: {len(content)}\n")
            listing.write(f"SHA256: {hashlib.sha256(content).hexdigest()}\n\n")
    for name in ("setuptools", "wheel"):
        subprocess.run(["dpkg-deb", "-x", *packages.glob(f"python3-{name}-whl_*"), root / name], check=True)
        shutil.copytree(root / name / "usr/share/python-wheels", root / "simple" / name)
    (root / "simple/words").mkdir()
    with zipfile.ZipFile(root / "simple/words/words-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("words.py", "HELLO = 'hello from'")
        wheel.writestr("words-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: words\nVersion: 1\n")
        wheel.writestr("words-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("words-1.dist-info/RECORD", "")


@pytest.fixture
def index(debian_packages, tmp_path):
    """The address of a server that has /debian for apt and /simple for pip."""
    write_indexes(tmp_path / "served", debian_packages)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def place(command):
    """A folder that any user can reach, with a copy of the installation."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("bin", "libexec", "share"):
            without_data = shutil.ignore_patterns("data*")
            shutil.copytree(Path(command).parents[1] / part, folder / "prefix" / part, ignore=without_data)
        (folder / "device").mkdir()
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", str(ORDINARY_USER), folder], check=True)
        yield folder


def test_apt_and_pip_as_an_ordinary_user_and_again_from_the_cache(site, place, index, debian_tar):
    site.home, site.context, site.dockerfile = place / "home", place / "project", place / "Dockerfile"
    site.command = [place / "prefix/bin/mayfly"]
    if os.geteuid() == 0:
        site.command[:0] = ["unshare", "--mount", "sh", "-c", AS_ORDINARY_USER, place / "device"]
    site.write(PROJECT)
    with debian_tar.open() as tar:
        site.mayfly("image", "import", "debian", "-", stdin=tar)
    argument = f"--build-arg=INDEX=http://{index}"

    assert len(site.steps_done(DOCKERFILE, argument, "--allow", index)) == 6
    assert site.mayfly("exec", "--image", "made") == "hello from /home/app/project/greeter.py\n"
    code = "import greeter, sys; print(sys.version_info[:2])"
    assert site.mayfly("run", "--image", "made", "-c", code) == "(3, 11)\n"
    assert all(path.lstat().st_uid != 0 for path in site.home.rglob("*"))

    # With no monitor, no VM can start.
    (place / "prefix/libexec/mayfly/mayfly-vmm").unlink()
    assert site.steps_done(DOCKERFILE, argument, name="again") == []
    assert site.manifest("again") == site.manifest()
    assert "mayfly-vmm" in site.build(DOCKERFILE + "RUN true", argument, status=1)


def test_a_step_reaches_only_what_is_allowed_and_says_what_it_lacked(site, index):
    refusal = site.refusal("FROM python\nRUN wget -q http://absent.invalid/")
    assert refusal.endswith("It was denied the network. To let it connect, add: --allow absent.invalid")
    text = f"FROM python\nRUN --network=none wget -q http://{index}/"
    assert "status 1" in site.refusal(text, "--allow", index)


def test_a_step_that_did_without_a_server_runs_again_when_it_is_allowed(site, index):
    text = f"FROM python\nRUN wget -q -O /fetched http://{index}/debian/Packages || echo nothing >/fetched"
    with socket.create_server(("127.0.0.1", 0)) as other:
        for flags in ([], ["--allow", f"127.0.0.1:{other.getsockname()[1]}"]):
            assert len(site.steps_done(text, *flags)) == 1
            log = site.build(text, *flags)
            assert "(cached)" in log
            assert site.shell("cat /fetched") == ["nothing"]
    assert f"To let it connect, add: --allow {index}" in log
    assert len(site.steps_done(text, "--allow", index)) == 1
    assert site.steps_done(text) == []
    assert site.shell("head -c 8 /fetched") == ["Package:"]
