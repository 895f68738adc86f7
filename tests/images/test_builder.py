"""The builder of third-party sources, on toy recipes whose archive comes from a server on loopback."""

import functools
import hashlib
import http.server
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files, after answering one request with each of the server's faults."""

    def do_GET(self):
        self.server.requests.append(self.path)
        if not self.server.faults:
            super().do_GET()
        elif self.server.faults.pop(0) == "busy":
            self.send_error(503)
        else:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 1000\r\n\r\ncut short")


class Toy:
    """A folder like images/, in which the recipe `top` needs `bottom`, which has the source `toy`."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.address = address = f"http://127.0.0.1:{server.server_port}"
        self.archive = folder / "served/upstream/toy.tar.gz"
        self.archive.parent.mkdir(parents=True)
        (folder / "word").write_text("hello")
        with tarfile.open(self.archive, "w:gz") as archive:
            archive.add(folder / "word", "toy-1.0/word")
        self.sha256 = hashlib.sha256(self.archive.read_bytes()).hexdigest()
        self.write(
            "sources.ini",
            f"[toy]\ndebian = t/toy/toy_1+ds.tar.gz\nupstream = {address}/upstream/toy.tar.gz\n"
            f"    {address}/second/toy.tar.gz\nsha256 = {self.sha256}\n",
        )
        self.write("recipes.ini", "[bottom]\nsources = toy\n[top]\nneeds = bottom\n")
        self.write("recipes/bottom/build.sh", f'echo bottom >>{folder}/runs; cp toy/word "$OUT"')
        self.write("recipes/top/build.sh", f'echo top >>{folder}/runs; cp "$BOTTOM/word" "$OUT"')
        shutil.copy(REPOSITORY / "images/recipes/common.sh", folder / "recipes")
        self.write("sources.list", "")
        self.write("apt.conf", f'Dir::Etc::SourceList "{folder}/sources.list"; Dir::Etc::SourceParts "-";\n')

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def move_archive(self, place):
        (self.folder / "served" / place).parent.mkdir(parents=True)
        self.archive.rename(self.folder / "served" / place)

    def start(self):
        settings = {"MAYFLY_BUILD_CACHE": f"{self.folder}/cache", "APT_CONFIG": f"{self.folder}/apt.conf"}
        return subprocess.Popen(
            [sys.executable, "-B", "-m", "images.builder", "--images", self.folder, "top"],
            cwd=REPOSITORY,
            env=os.environ | settings | {"no_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def build(self):
        builder = self.start()
        output, errors = builder.communicate()
        assert builder.returncode == 0, errors
        return Path(output.strip())

    def failure(self):
        builder = self.start()
        errors = builder.communicate()[1]
        assert builder.returncode == 1
        return errors

    def runs(self):
        return (self.folder / "runs").read_text().split()


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.delenv("MAYFLY_DEBIAN_MIRROR", raising=False)
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.faults = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Toy(tmp_path, server)
        finally:
            server.shutdown()


def test_builds_from_upstream_once(toy):
    assert (toy.build() / "word").read_text() == "hello"
    toy.archive.unlink()
    toy.build()
    assert toy.runs() == ["bottom", "top"]


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
@pytest.mark.parametrize(
    ("archive", "pool"), [("debian", "main"), ("debian", None), ("ubuntu", "main"), ("ubuntu", "universe")]
)
def test_takes_the_mirror_that_apt_is_set_to_and_else_upstream(toy, archive, pool):
    toy.write("sources.list", f"deb {toy.address}/{archive} stable main\n")
    if pool:
        toy.move_archive(f"{archive}/pool/{pool}/t/toy/toy_1+ds.tar.gz")
    assert (toy.build() / "word").read_text() == "hello"


def test_takes_the_mirror_that_the_user_names(toy, monkeypatch):
    monkeypatch.setenv("MAYFLY_DEBIAN_MIRROR", f"{toy.address}/chosen/")
    toy.move_archive("chosen/pool/main/t/toy/toy_1+ds.tar.gz")
    assert (toy.build() / "word").read_text() == "hello"


@pytest.mark.parametrize("first_has", [None, "other bytes"])
def test_takes_the_second_address_when_the_first_fails(toy, first_has):
    toy.move_archive("second/toy.tar.gz")
    if first_has:
        toy.archive.write_text(first_has)
    assert (toy.build() / "word").read_text() == "hello"
    assert toy.server.requests == ["/upstream/toy.tar.gz", "/second/toy.tar.gz"]


@pytest.mark.parametrize("fault", ["busy", "cut short"])
def test_tries_again_when_every_address_has_failed(toy, fault):
    toy.server.faults = [fault] * 2
    assert (toy.build() / "word").read_text() == "hello"
    assert toy.server.requests == ["/upstream/toy.tar.gz", "/second/toy.tar.gz", "/upstream/toy.tar.gz"]


def test_takes_an_archive_put_in_the_cache_by_hand(toy):
    (toy.folder / "cache/sources").mkdir(parents=True)
    toy.archive.rename(toy.folder / "cache/sources/toy_1+ds.tar.gz")
    assert (toy.build() / "word").read_text() == "hello"


def test_replaces_a_damaged_archive_in_the_cache(toy):
    toy.write("cache/sources/toy_1+ds.tar.gz", "cut short")
    assert (toy.build() / "word").read_text() == "hello"


def test_refuses_an_archive_with_the_wrong_checksum(toy):
    toy.archive.write_bytes(toy.archive.read_bytes() + b"\0")
    errors = toy.failure()
    assert "wrong checksum" in errors and toy.sha256 in errors
    assert toy.server.requests == ["/upstream/toy.tar.gz", "/second/toy.tar.gz"] * 3
    assert not list((toy.folder / "cache/sources").iterdir())


def test_takes_a_wheel_from_where_pip_is_set_to_look(toy, command, monkeypatch):
    with tarfile.open(toy.archive, "w:gz") as archive:
        archive.add(Path(command).parents[1] / "libexec/mayfly/pip.zip", "Python/Lib/_bundled/pip-1.whl")
    wheel = toy.folder / "toy-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("toy-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n")
        archive.writestr("toy-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    python, own = (hashlib.sha256(path.read_bytes()).hexdigest() for path in (toy.archive, wheel))
    sources = f"[python]\ndebian = p/python.tar.gz\nupstream = {toy.address}/upstream/toy.tar.gz\n"
    toy.write("sources.ini", f"{sources}sha256 = {python}\n[toy]\nwheel = {wheel.name}\nsha256 = {own}\n")
    toy.write("recipes/bottom/build.sh", 'cp *.whl "$OUT/word"')
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(toy.folder))
    assert (toy.build() / "word").read_bytes() == wheel.read_bytes()


def test_a_changed_recipe_rebuilds_what_needs_it(toy):
    first = toy.build()
    toy.write("recipes/bottom/extra", "")
    assert toy.build() != first
    assert toy.runs() == ["bottom", "top"] * 2


def test_a_failure_shows_its_log_and_is_not_cached(toy):
    toy.write("recipes/top/build.sh", "echo the cause; false; echo carried on")
    for _ in range(2):
        assert toy.failure().endswith("\nthe cause\n")


def test_a_warning_is_shown_whenever_its_result_is_used(toy):
    toy.write("recipes/bottom/build.sh", 'cp toy/word "$OUT"; echo "built the slow way" >"$OUT/.warning"')
    for _ in range(2):
        assert toy.start().communicate()[1].endswith("WARNING bottom: built the slow way\n")
    assert toy.runs() == ["top"]


def test_builds_at_once_share_one_result(toy):
    builders = [toy.start() for _ in range(4)]
    assert len({builder.communicate()[0] for builder in builders}) == 1
    assert [builder.returncode for builder in builders] == [0] * 4
    assert toy.runs() == ["bottom", "top"]


def test_a_killed_build_leaves_nothing_behind(toy):
    stuck = toy.folder / "stuck"
    toy.write("recipes/top/build.sh", f'[ -e {stuck} ] || {{ touch "$OUT/half" {stuck}; sleep 600; }}')
    builder = toy.start()
    while not stuck.exists():
        assert builder.poll() is None
        time.sleep(0.02)
    os.killpg(builder.pid, signal.SIGKILL)
    builder.communicate()
    assert not (toy.build() / "half").exists()
