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
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


class Toy:
    """A folder like images/, in which the recipe `top` needs `bottom`, which has the source `toy`."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.archive = folder / "served/upstream/toy.tar.gz"
        self.archive.parent.mkdir(parents=True)
        (folder / "word").write_text("hello")
        with tarfile.open(self.archive, "w:gz") as archive:
            archive.add(folder / "word", "toy-1.0/word")
        self.sha256 = hashlib.sha256(self.archive.read_bytes()).hexdigest()
        self.write(
            "sources.ini",
            f"[toy]\ndebian = t/toy/toy_1+ds.tar.gz\nupstream = {address}/upstream/toy.tar.gz\n"
            f"sha256 = {self.sha256}\n",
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
def toy(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Toy(tmp_path, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_builds_from_upstream_once(toy):
    assert (toy.build() / "word").read_text() == "hello"
    toy.archive.unlink()
    toy.build()
    assert toy.runs() == ["bottom", "top"]


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
@pytest.mark.parametrize("mirror_has_it", [True, False])
def test_takes_the_mirror_that_apt_is_set_to_and_else_upstream(toy, mirror_has_it):
    toy.write("sources.list", f"deb {toy.address}/debian stable main\n")
    if mirror_has_it:
        pool = toy.folder / "served/debian/pool/main/t/toy"
        pool.mkdir(parents=True)
        toy.archive.rename(pool / "toy_1+ds.tar.gz")
    assert (toy.build() / "word").read_text() == "hello"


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
    assert not list((toy.folder / "cache/sources").iterdir())


def test_a_changed_recipe_rebuilds_what_needs_it(toy):
    first = toy.build()
    toy.write("recipes/bottom/extra", "")
    assert toy.build() != first
    assert toy.runs() == ["bottom", "top"] * 2


def test_a_failure_shows_its_log_and_is_not_cached(toy):
    toy.write("recipes/top/build.sh", "echo the cause; false; echo carried on")
    for _ in range(2):
        assert toy.failure().endswith("\nthe cause\n")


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
