"""`make install`, `make dist` and pip, each used from outside the checkout with nothing of it in reach."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
USE_THE_PACKAGE = """
import mayfly, mayfly.aio, mayfly.rewards, importlib.resources
assert importlib.resources.files(mayfly).joinpath("py.typed").is_file()
with mayfly.Sandbox() as box:
    print(mayfly.run("print(1 + 1)").stdout, box.run_code("2 + 2").text)
"""


@pytest.fixture
def call(tmp_path):
    """call(word...) runs a command in an empty folder and home, and gives its stdout."""
    unwanted = ("MAYFLY_PREFIX", "PYTHONPATH", "MAKEFLAGS", "MAKELEVEL")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    environment |= {"MAYFLY_HOME": str(tmp_path / "home"), "PATH": "/usr/bin:/bin"}

    def run(*words, **variables):
        done = subprocess.run(
            words, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def check_installation(call, prefix):
    assert call(prefix / "bin/mayfly", "run", "-c", "print(6 * 7)") == "42\n"
    assert "python" in call(prefix / "bin/mayfly", "image", "list")
    assert (prefix / "libexec/mayfly/parquet.py").is_file()
    documents = prefix / "share/doc/mayfly"
    assert "Apache License" in (documents / "LICENSE").read_text()
    assert "BusyBox" in (documents / "NOTICE.md").read_text()
    for library in ("yyjson", "llhttp"):
        assert "Permission is hereby granted" in (documents / "licenses" / library).read_text()


def check_pip_install(call, folder, requirement, **variables):
    call("/usr/bin/python3", "-m", "venv", "--without-pip", folder)
    install = ("--python", folder / "bin/python", "install", "--no-compile", requirement)
    call(sys.executable, "-m", "pip", *install, **variables)
    [package] = folder.glob("lib/*/site-packages/*.dist-info")  # it has no dependency
    assert package.name.startswith("mayfly_sandbox-")
    check_installation(call, folder)
    assert call(folder / "bin/python", "-I", "-c", USE_THE_PACKAGE).split() == ["2", "4"]


def test_install_move_and_uninstall(call, tmp_path):
    call("make", "-C", ROOT, "install", f"DESTDIR={tmp_path}/st age", "PREFIX=/opt/mayfly")
    prefix = (tmp_path / "st age/opt/mayfly").rename(tmp_path / "moved")
    check_installation(call, prefix)
    for layer in (ROOT / "build/share/mayfly/layers").glob("*.erofs*"):
        assert (prefix / "share/mayfly/layers" / layer.name).exists()

    for kind, linking in (([], f"-Wl,-rpath,{prefix}/lib"), (["--static"], "-l:libmayfly.a")):
        search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
        flags = call("pkg-config", "--cflags", "--libs", *kind, "mayfly", **search).split()
        call(
            "cc",
            prefix / "share/doc/mayfly/examples/run_job.c",
            linking,
            *flags,
            "-o",
            prefix / "bin/example",
        )
        assert call(prefix / "bin/example", "print(6 * 7)") == "42\n[ok]\n"
    (prefix / "bin/example").unlink()

    unit = prefix / "lib/systemd/system/mayfly.service"
    assert 'ExecStart="/opt/mayfly/bin/mayfly" serve' in unit.read_text()
    if shutil.which("systemd-analyze"):
        unit.write_text(unit.read_text().replace("/opt/mayfly", str(prefix)))
        verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert (verdict.returncode, "mayfly.service" in verdict.stderr) == (0, False), verdict.stderr

    call("make", "-C", ROOT, "uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gr", "grade"),
        ("run --wall", "--wall-timeout"),
        ("grade --outp", "--output"),
        ("run --image pyt", "python"),
        ("grade --language ru", "rust"),
        ("image bu", "build"),
        ("image install j", "judge"),
        ("image build --prel", "--preload"),
        ("ex", "exec"),
        ("exec --us", "--user"),
        ("exec --json -- ls --us", ""),
    ],
)
def test_bash_completion(call, command, line, expected):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _mayfly; echo "${COMPREPLY[@]}"'
    assert (
        call("bash", "-c", script, ROOT / "packaging/completion.bash", command, *line.split())
        == expected + "\n"
    )


def test_the_archive_and_the_wheel(call, tmp_path):
    call("make", "-C", ROOT, "dist", f"DIST={tmp_path}/dist")
    [archive], [wheel] = tmp_path.glob("dist/*.tar.gz"), tmp_path.glob("dist/*.whl")
    call("tar", "-xf", archive)
    prefix = tmp_path / archive.name.removesuffix(".tar.gz")
    check_installation(call, prefix)

    # A manylinux tag promises that the command needs no library but glibc.
    needed = {
        line.split()[1]
        for line in call("objdump", "-p", prefix / "bin/mayfly").splitlines()
        if "NEEDED" in line
    }
    only_glibc = needed <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}
    assert wheel.name.endswith("-manylinux_2_34_x86_64.whl" if only_glibc else "-linux_x86_64.whl")
    assert any(name.endswith(".dist-info/licenses/NOTICE.md") for name in zipfile.ZipFile(wheel).namelist())
    check_pip_install(call, tmp_path / "venv", wheel)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_pip_23_builds_the_last_commit_as_the_manual_says(call, tmp_path):
    [name, address] = re.findall(
        r'pip install "(\S+)\[.*\] @ (\S+)"', (ROOT / "docs/install.md").read_text()
    )[0]
    call(sys.executable, "-m", "pip", "install", "--no-compile", "--target", tmp_path / "pip", "pip==23.0.1")
    requirement = f"{name} @ {address.replace('$PWD', str(ROOT))}"
    check_pip_install(call, tmp_path / "venv", requirement, PYTHONPATH=str(tmp_path / "pip"))
