"""Users' images go on working after an upgrade whose runner was compiled for another CPython.

Compiling a second CPython would take too long. So the upgraded installation gets a runner that is compiled
against headers with other offsets, or a libpython and a runner that know each other by another soname.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from serve.harness import Server

ROOT = Path(__file__).resolve().parents[2]
RUNNER = "usr/libexec/mayfly/runner"
PACKAGE = "usr/lib/python3.13/site-packages/mayfly_guest"

# All that ends a program depends on the offsets: exit functions, finalizers, and files that were left open.
JOB = """
import atexit, mayfly_guest, mine, os
class Last:
    def __del__(self): print("finalized")
last, unflushed = Last(), open(os.dup(1), "w")
unflushed.write("flushed\\n")
atexit.register(print, "exited")
print(mine.WORD, mayfly_guest.UPGRADED, os.environ["PYTHONHASHSEED"])
"""


def call(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def shifted_runner(present, tmp_path_factory):
    """The runner for a CPython whose interpreter state has one more field."""
    folder, sdk = tmp_path_factory.mktemp("shifted"), present / "guest/sdk"
    header = shutil.copytree(sdk / "include/python3.13", folder / "include") / "internal/pycore_interp.h"
    text = header.read_text()
    assert text.count("\nstruct _is {") == 1
    header.chmod(0o644)
    header.write_text(text.replace("\nstruct _is {", "\nstruct _is { char added[4096];"))
    others = [path for path in (present / "guest/runner").glob("*.o") if path.stem != "finish"]
    flags = ["-DNDEBUG", "-isystem", folder / "include", *call(sdk / "bin/python-flags", "--ldflags").split()]
    call(sdk / "bin/cc", ROOT / "python-embed/finish.c", *others, *flags, "-o", folder / "runner")
    return (folder / "runner").read_bytes()


@pytest.fixture
def prefix(installation, monkeypatch, tmp_path):
    """The present installation, with the image `mine` that an earlier one built."""
    monkeypatch.setenv("MAYFLY_HOME", installation.environment["MAYFLY_HOME"])
    (tmp_path / "mine.py").write_text("WORD = 'kept'")
    installation.mayfly("image", "build", "mine", "--add", "mine.py:/usr/lib/python3.13/site-packages/")
    installation.upgrade()
    return installation.command.parents[1]


@pytest.fixture
def keeps_runner(prefix):
    return not (prefix.parent / "home/images/mine.image").read_text().startswith("mayfly-image 1\n")


def replace_runner(present, prefix, program):
    """Installs a runner layer with this program, and a mayfly_guest that can be told from the old one."""
    tree = shutil.copytree(present / "guest/runner/tree", prefix / "tree")
    (tree / RUNNER).write_bytes(program)
    (tree / PACKAGE / "__init__.py").write_text("UPGRADED = True\n")
    next((tree / PACKAGE).glob("__pycache__/__init__.*")).unlink()
    call(prefix / "libexec/mayfly/make-layer", tree, prefix / "share/mayfly/layers/runner.erofs")


def rename_libpython(present, prefix):
    def renamed(path):
        assert b"libpython3.13.so" in path.read_bytes()
        return path.read_bytes().replace(b"libpython3.13.so", b"libpython3.99.so")

    replace_runner(present, prefix, renamed(present / "guest/runner/tree" / RUNNER))
    base, manifest = prefix / "share/mayfly/layers/base.erofs", prefix / "share/mayfly/images/python.image"
    base.write_bytes(renamed(base))
    manifest.write_text(re.sub("[0-9a-f]{32}", call("xxhsum", "-H2", base)[:32], manifest.read_text()))
    assert call(prefix / "bin/mayfly", "run", "-c", "print(open('/proc/self/maps').read())").count("3.99.so")


def check_jobs_cells_and_grading(prefix, image):
    mayfly = prefix / "bin/mayfly"
    # A variable that Python reads as it starts makes the runner execute itself again.
    for flags in ([], ["--env", "PYTHONOPTIMIZE=1"]):
        lines = call(mayfly, "run", "--image", image, *flags, "-c", JOB).splitlines()
        assert (lines[:2], sorted(lines[2:])) == (["kept True 0", "exited"], ["finalized", "flushed"])

    rows = [{"code": f"def f(): return {number}", "test": "assert f() == 1"} for number in (1, 2)]
    rows += [{"code": f"print({number})", "tests": [{"input": "", "output": "1"}]} for number in (1, 2)]
    (prefix / "rows").write_text("\n".join(map(json.dumps, rows)))
    for flags in ([], ["--strict"]):
        call(mayfly, "grade", "--image", image, *flags, prefix / "rows", "-o", prefix / "results")
        results = (prefix / "results").read_text().splitlines()
        (prefix / "results").unlink()
        assert [json.loads(line)["verdict"] for line in results] == ["passed", "wrong_answer"] * 2

    server = Server(mayfly, prefix / "server")
    try:
        box = server.create(templateID=image)
        assert box.value("import mine; mine.WORD") == "kept"
        context = box.call("POST", "/contexts", {}).json["id"]
        assert box.execute("6 * 7", context_id=context)["result"]["text"] == "42"
    finally:
        server.close()


def test_a_runner_with_other_offsets(keeps_runner, present, prefix, shifted_runner):
    replace_runner(present, prefix, shifted_runner)
    check_jobs_cells_and_grading(prefix, "mine")
    code = "import os; print(os.stat('/proc/self/exe').st_size)"
    size = int(call(prefix / "bin/mayfly", "run", "--image", "mine", "-c", code))
    assert (size != len(shifted_runner)) == keeps_runner


def test_another_libpython(keeps_runner, present, prefix):
    mayfly = prefix / "bin/mayfly"
    call(mayfly, "image", "build", "child", "--from", "mine")
    rename_libpython(present, prefix)
    check_jobs_cells_and_grading(prefix, "child")
    if keeps_runner:
        check_jobs_cells_and_grading(prefix, "mine")
        return
    for words in (["run", "--image", "mine", "-c", "print(1)"], ["image", "build", "mine", "--from", "mine"]):
        done = subprocess.run([mayfly, *words], capture_output=True, text=True)
        assert done.returncode in (1, 125) and not done.stdout
        assert "make the image anew with `mayfly image build`" in done.stderr


def test_a_saved_sandbox_starts_the_runner_that_it_had(installation, present, tmp_path, monkeypatch):
    monkeypatch.setenv("MAYFLY_HOME", installation.environment["MAYFLY_HOME"])
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        box = server.create()
        assert server.stop() == 0
        installation.upgrade()
        rename_libpython(present, installation.command.parents[1])
        server.start()
        # The second time round, the present build has saved it.
        for _ in range(2):
            assert box.control("connect").status == 201
            context = box.call("POST", "/contexts", {}).json["id"]
            maps = box.execute("open('/proc/self/maps').read()", context_id=context)["result"]["text"]
            assert "libpython3.13.so" in maps
            assert box.control("pause").status == 204
    finally:
        server.close()
