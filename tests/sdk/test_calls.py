"""mayfly.run and mayfly.grade, on a private server and on a remote one."""

import asyncio
import json
import pickle
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import mayfly
import mayfly.aio
import pytest

DOUBLE = [{"input": "2", "output": "4"}, {"input": "3", "output": "6"}]


def test_a_program_gets_its_inputs_and_gives_its_outputs():
    code = """
import os, sys
print(input(), sys.argv[1:], os.environ["WHO"], open("in/a.txt").read())
open("out.bin", "wb").write(bytes(range(256)))
sys.stderr.buffer.write(b"\\xff")
"""
    result = mayfly.run(
        code, stdin="é\n", args=["a b"], env={"WHO": "me"}, files={"in/a.txt": "A"}, fetch_files=["out.bin"]
    )
    assert (result.status, result.exit_code, result.error) == ("ok", 0, None)
    assert result.stdout == "é ['a b'] me A\n"
    assert (result.stderr, result.stderr_bytes) == ("\ufffd", b"\xff")
    assert result.files == {"out.bin": bytes(range(256))}


@pytest.mark.parametrize("call", [mayfly.exec, lambda *a, **k: asyncio.run(mayfly.aio.exec(*a, **k))])
def test_a_command_gets_its_inputs_and_gives_its_outputs(call):
    command = ["sh", "-c", "cat - a; echo $WHO $USER >made"]
    inputs = {"stdin": b"\xff", "env": {"WHO": "me"}, "files": {"/tmp/a": "A"}}
    result = call(command, user="nobody", cwd="/tmp", fetch_files=["/tmp/made"], **inputs)
    assert (result.status, result.stdout_bytes, result.files) == (
        "ok",
        b"\xffA",
        {"/tmp/made": b"me nobody\n"},
    )
    assert call(["sleep", "99"], wall_timeout=0.1).status == "timeout"
    assert "no such program" in call(["absent"]).detail
    with pytest.raises(TypeError, match="list of strings"):
        call("ls -l")


@pytest.mark.parametrize(
    ("code", "limits", "status"),
    [
        ("while True: pass", {"timeout": 0.1}, "timeout"),
        ("import time; time.sleep(99)", {"wall_timeout": 0.1}, "timeout"),
        ("b'x' * (99 << 20)", {"memory_mib": 32}, "memory_limit"),
        ("print('x' * 999)", {"max_output": 10}, "output_limit"),
        ("import os; os.abort()", {}, "crashed"),
    ],
)
def test_what_a_program_does_is_a_result(code, limits, status):
    assert mayfly.run(code, **limits).status == status


def test_an_exception_is_described():
    error = mayfly.run("{}['k']").error
    assert (error.name, error.value) == ("KeyError", "'k'")
    assert error.traceback.startswith("Traceback")


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="timeout"):
        mayfly.run("", timeout=-1)
    with pytest.raises(ValueError, match="nonesuch"):
        mayfly.run("", image="nonesuch")
    with pytest.raises(ValueError, match="allow"):
        mayfly.run("", allow=["outside.invalid"])
    with pytest.raises(TypeError, match="args"):
        mayfly.run("", args="-v")
    with pytest.raises(TypeError, match="rows"):
        mayfly.grade({"code": ""})
    with pytest.raises(ValueError, match="URL"):
        mayfly.run("", server="localhost:7410")
    with pytest.raises(mayfly.Error, match="--no-such-flag"):
        mayfly.run("", server=mayfly.Server(flags=["--no-such-flag"]))


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(16) as threads:
        outputs = list(threads.map(lambda number: mayfly.run(f"print({number})").stdout, range(200)))
    assert outputs == [f"{number}\n" for number in range(200)]


def test_grades_come_in_order():
    results = mayfly.grade(
        [
            {"task_id": 1, "code": "print(2 * int(input()))", "tests": DOUBLE},
            {"task_id": 2, "code": "print(4)", "tests": DOUBLE},
            {"task_id": 3, "code": "def f(): return 1", "test": "assert f() == 2"},
            {"task_id": 4},
        ]
    )
    assert [(row["task_id"], row["verdict"], row["reward"]) for row in results] == [
        (1, "passed", 1),
        (2, "wrong_answer", 0.5),
        (3, "wrong_answer", 0),
        (4, "invalid", None),
    ]
    assert mayfly.grade([]) == []


def test_batches_do_not_show_in_the_results(command, monkeypatch):
    monkeypatch.setattr("mayfly._calls._BATCH_ROWS", 3)
    rows = [{"code": "import random; print(random.random())", "tests": DOUBLE[:1]}] * 7 + [{}]
    text = "\n".join(map(json.dumps, rows)).encode()
    whole = subprocess.run([command, "grade", "-", "--seed", "5"], input=text, capture_output=True).stdout
    expected = [json.loads(line) | {"cpu_ms": 0} for line in whole.splitlines()]
    assert len({row["failure"].get("actual") for row in expected}) == len(rows)
    assert [row | {"cpu_ms": 0} for row in mayfly.grade(iter(rows), seed=5)] == expected


def test_a_remote_server_is_used_with_its_key(remote, monkeypatch):
    server = pickle.loads(pickle.dumps(mayfly.Server(remote, api_key="secret")))
    assert "secret" not in repr(server)
    assert mayfly.run("print(1)", server=server).stdout == "1\n"
    with pytest.raises(mayfly.Error, match="key is missing or wrong"):
        mayfly.run("", stdin=bytes(20 << 20), server=remote)
    with pytest.raises(ValueError, match="^the key holds a line break"):
        mayfly.run("", server=mayfly.Server(remote, api_key="secret\n"))

    monkeypatch.setenv("MAYFLY_URL", remote + "/")
    monkeypatch.setenv("MAYFLY_API_KEY", "secret")
    with mayfly.Sandbox() as box:
        assert [info.id for info in mayfly.Sandbox.list(server=server)] == [box.id]


def test_proxy_variables_are_ignored(monkeypatch, python):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert python("print(mayfly.run('print(7)').stdout)").communicate(timeout=120)[0].strip() == "7"
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{",
        b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>",
        b"HTTP/1.1 404 Not Found\r\nContent-Length: 6\r\n\r\n<html>",
    ],
)
def test_a_broken_reply_is_an_error(reply):
    def answer():
        with listener.accept()[0] as connection:
            connection.sendall(reply)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(65536):
                continue

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(mayfly.Error):
            mayfly.run("", server=f"http://127.0.0.1:{listener.getsockname()[1]}")
