"""Whatever a command has to say, it fails with a message if that cannot be written."""

import os
import resource
import subprocess

import pytest

ROW = b'{"code": "x = 1", "test": "assert x"}\n'
COMMANDS = {
    "run": (["run", "-c", "print(1)"], b""),
    "run --json": (["run", "--json", "-c", ""], b""),
    "exec": (["exec", "--", "echo"], b""),
    "grade": (["grade", "-"], ROW),
    "grade's summary": (["grade", "-", "-o", "/dev/null"], ROW),
    "check": (["check", "-"], ROW),
    "mcp": (["mcp"], b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'),
    "image list": (["image", "list"], b""),
    "image --help": (["image", "--help"], b""),
    "doctor": (["doctor"], b""),
    "--help": (["--help"], b""),
    "run --help": (["run", "--help"], b""),
    "--version": (["--version"], b""),
}


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("obstacle", ["closed", "full", "limited"])
def test_stdout_that_cannot_be_written(command, tmp_path, name, obstacle):
    words, stdin = COMMANDS[name]
    limit = 1 << 40
    prepare = {"closed": lambda: os.close(1), "full": None, "limited": limit_files(limit)}[obstacle]
    with open(tmp_path / "out" if obstacle == "limited" else "/dev/full", "wb") as stdout:
        if obstacle == "limited":
            stdout.truncate(limit)
            stdout.seek(limit)
        done = subprocess.run(
            [command, *words], input=stdin, stdout=stdout, stderr=subprocess.PIPE, preexec_fn=prepare
        )
    status = 125 if name in ("run", "run --json", "exec") else 1
    assert done.returncode == status and b"cannot write" in done.stderr, done.stderr


def test_a_closed_stdout_cannot_be_opened_anew(mayfly):
    done = mayfly("grade", "-", "-o", "/dev/fd/1", stdin=ROW, preexec_fn=lambda: os.close(1))
    assert done.returncode == 1 and b"cannot write /dev/fd/1" in done.stderr


def test_a_limit_on_file_size_stops_a_file_from_coming_out(mayfly, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/big").write_text("old")
    code = "open('big', 'wb').write(bytes(2 << 20))"
    done = mayfly("run", "--out=out", "-c", code, preexec_fn=limit_files(1 << 20))
    assert done.returncode == 125 and b"cannot write big: File too large" in done.stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["old"]


def test_a_limit_on_file_size_stops_a_run_from_starting_its_results(mayfly, tmp_path):
    (tmp_path / "rows").write_bytes(ROW)
    done = mayfly("grade", "rows", preexec_fn=limit_files(10))
    assert done.returncode == 1 and b"File too large" in done.stderr


def test_a_limit_on_file_size_stops_a_template(mayfly, tmp_path):
    environment = os.environ | {"MAYFLY_HOME": str(tmp_path)}
    done = mayfly("run", "-c", "", env=environment, preexec_fn=limit_files(1 << 20))
    assert done.returncode == 125 and b"File too large" in done.stderr, done.stderr
