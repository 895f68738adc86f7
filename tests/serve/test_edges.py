"""Clients that do not read, sandboxes that were lost, and clocks that run out at awkward moments."""

import contextlib
import http.client
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest
from serve.harness import eventually

PIECES = 200_000
CHATTER = f"import os\nfor _ in range({PIECES // 2}): os.write(1, b'a'); os.write(2, b'b')"


def peak_mib(server):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("kind", ["cell", "run"])
def test_unread_output_costs_about_its_size(serve, kind):
    server = serve(environment={"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"})
    box = server.create()
    before_mib = peak_mib(server)
    if kind == "cell":
        connection = server.send("POST", "/execute", {"code": CHATTER}, box.headers)
    else:
        connection = server.send("POST", "/v1/run", {"code": CHATTER}, {"Accept": "text/event-stream"})
    with contextlib.closing(connection):
        eventually(lambda: server.audit(kind=kind))
        body = connection.getresponse().read()
    assert b"".join(re.findall(rb'"text":"(\w+)"', body)) == b"ab" * (PIECES // 2)
    assert peak_mib(server) - before_mib < PIECES * 300 / 2**20


def test_a_client_that_falls_far_behind_is_cut(serve):
    server = serve("--max-output", 128 << 20)
    box = server.create()
    box.value("x = 1")
    code = "import os\nfor _ in range(100): os.write(1, bytes(1 << 20))"  # each NUL takes six bytes
    with contextlib.closing(server.send("POST", "/execute", {"code": code}, box.headers)) as connection:
        eventually(lambda: len(server.audit(kind="cell")) == 2, 120)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            connection.getresponse().read()
    assert box.value("x") == "1"


def resumed_once(server):
    box = server.create()
    box.value("x = 1")
    assert (box.control("pause").status, box.control("connect").status) == (204, 201)
    box.value("x = 2")
    return box


def test_a_lost_sandbox_is_not_saved_or_copied_as_if_it_were_whole(serve):
    server = serve()
    box = resumed_once(server)
    server.stop(signal.SIGKILL)
    server.start()
    for action in ("pause", "fork", "snapshots"):
        reply = box.control(action)
        assert reply.status == 502 and "it was lost" in reply.json["message"], reply.body
    assert box.control("connect").json["mayflyRolledBack"]
    assert box.control("snapshots").status == 201 and box.control("pause").status == 204


def test_retention_counts_from_the_loss_of_a_running_sandbox(serve):
    server = serve()
    box = resumed_once(server)
    assert box.control("paused-retention", {"pausedRetentionSeconds": 8}, "PUT").status == 204
    time.sleep(8)
    server.stop(signal.SIGKILL)
    server.start()
    assert box.control("connect").status == 201 and box.value("x") == "1"


def test_a_timeout_that_passed_during_an_idle_pause_does_not_cut_the_next_call(serve):
    server = serve("--idle-pause", 0.2)
    box = server.create(timeout=6, autoPause=True, autoResume={"enabled": True})
    time.sleep(6)
    eventually(lambda: box.info().json["state"] == "paused")
    assert box.value("1") == "1"


@pytest.mark.parametrize("word", ["NaN", "-Infinity", "inf"])
def test_metadata_cannot_spoil_a_line_of_the_audit_log(server, word):
    reply = server.call("POST", "/v1/run", f'{{"code": "", "metadata": {{"reward": [{word}]}}}}')
    assert reply.status == 400 and "NaN" in reply.json["error"]["message"]


def test_a_commands_tag_is_limited(server):
    message = json.dumps({"process": {"cmd": "/bin/true"}, "tag": "x" * 1025}).encode()
    frame = b"\0" + len(message).to_bytes(4, "big") + message
    assert b"at most 1024 bytes" in server.create().call("POST", "/process.Process/Start", frame).body


@pytest.mark.parametrize(
    ("encoded", "decoded"),
    [
        ("aGk=", "6869"),
        ("aGk", "6869"),
        ("aG\r\nk=\n", "6869"),
        ("aGl=", "6869"),
        ("+_-/", "fbffbf"),
        ("aB==", "68"),
    ]
    + [(text, None) for text in ["a", "aG k", "aG=k", "aGk=aGk=", "aGé", "aG\0k", "aG!k"]],
)
def test_base64_in_every_form_that_clients_write(server, encoded, decoded):
    code = "import os; print(os.read(0, 9).hex(), end='')"
    reply = server.call("POST", "/v1/run", {"code": code, "stdin_base64": encoded})
    assert (reply.status, reply.json.get("stdout")) == (200 if decoded else 400, decoded)


@pytest.mark.parametrize(
    "fields", [{"args": ["x"]}, {"code": "1"}, {"command": ["echo", "\udcff"]}, {"env": {"A": "\udcff"}}]
)
def test_exec_refuses_what_it_would_drop_or_change(server, fields):
    assert server.call("POST", "/v1/exec", {"command": ["echo"], **fields}).status == 400


def test_exec_runs_a_script_that_comes_with_it(server):
    script = "IyEvYmluL3NoCmxzIC1sIGIK"  # "#!/bin/sh", then "ls -l b"
    reply = server.call("POST", "/v1/exec", {"command": ["./a"], "files": {"a": script, "b": script}})
    assert reply.json["stdout"].startswith("-rw-r--r--")
