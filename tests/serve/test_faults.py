"""Shutdowns, crashes, full disks and damaged files: nothing saved is lost, and nothing else is harmed."""

import contextlib
import json
import os
import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from serve.harness import eventually, is_alive


def paused(server, value):
    box = server.create()
    box.value(f"x = {value}")
    assert box.control("pause").status == 204
    return box


def resumed(box):
    reply = box.control("connect")
    assert reply.status in (200, 201), reply.body
    return box.value("x")


@pytest.mark.parametrize("how", ["signal", "stdin"])
def test_shutdown_drains_calls_and_pauses_sandboxes(serve, how):
    server = serve("--drain-timeout", 100)
    boxes = [server.create() for _ in range(10)]
    for number, box in enumerate(boxes):
        box.value(f"x = {number}")
    connection = server.send("POST", "/v1/run", {"code": "import time; time.sleep(1); print('drained')"})
    eventually(lambda: server.metric("calls_running") or server.audit(kind="run"))
    children = server.children()
    if how == "stdin":
        server.process.stdin.close()
    else:
        server.process.terminate()
    with contextlib.closing(connection):
        assert json.load(connection.getresponse())["stdout"] == "drained\n"
    assert server.wait() == 0
    eventually(lambda: not any(map(is_alive, children)))

    server.start()
    assert {box.info().json["state"] for box in boxes} == {"paused"}
    assert [box.value("x") for box in boxes] == list(map(str, range(10)))


def test_shutdown_does_not_wait_for_ever(serve):
    server = serve("--drain-timeout", 0.2)
    box = server.create()
    cell, lines = box.begin(
        "import os, time\nprint(1)\nwhile not os.path.exists('go'): time.sleep(0.01)\nx = 1"
    )
    run = server.send(
        "POST",
        "/run_code",
        {"code": "import time; time.sleep(999)", "language": "python", "run_timeout": 1000},
    )
    eventually(lambda: server.metric("calls_running"))
    assert server.stop() == 0
    with contextlib.closing(cell), contextlib.closing(run):
        assert b"was paused" in lines.read() and run.getresponse().status == 504
    server.start()
    box.call("POST", "/files?path=go", b"x")
    assert box.value("x") == "1"


def test_no_state(serve):
    server = serve("--no-state")
    box = server.create()
    replies = [box.control(action) for action in ("pause", "fork", "snapshots")]
    for reply in [*replies, server.call("POST", "/sandboxes", {"autoPause": True})]:
        assert reply.status == 501 and "--no-state" in reply.json["message"]
    assert box.value("1") == "1" and server.stop() == 0


def test_after_kill_9_a_sandbox_is_at_its_last_pause_and_says_so(serve):
    server = serve()
    asleep, awake, never_paused = paused(server, 1), paused(server, 2), server.create()
    resumed(awake)
    awake.value("x = 3")
    children = server.children()
    server.stop(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, children)))
    server.start()

    assert never_paused.info().status == 404
    assert [box.info().json["mayflyRolledBack"] for box in (asleep, awake)] == [False, True]
    assert "it was lost" in awake.call("POST", "/execute", {"code": "x"}).json["message"]
    assert (resumed(asleep), resumed(awake)) == ("1", "2")


def test_the_server_is_killed_during_pauses(serve):
    server, chance = serve(), random.Random(1)
    box = paused(server, "[0] * 10**6")
    box.control("connect")
    began = time.monotonic()
    box.control("pause")
    pause_s, saved = time.monotonic() - began, 0
    for attempt in range(1, 13):
        assert box.control("connect").status == 201
        box.value(f"x[:] = [{attempt}] * 10**6")
        with contextlib.closing(server.send("POST", f"/sandboxes/{box.id}/pause")) as connection:
            time.sleep(chance.uniform(0, 1.5 * pause_s))
            server.stop(signal.SIGKILL)
            acknowledged = False
            with contextlib.suppress(OSError):
                acknowledged = connection.getresponse().status == 204
        server.start()
        rolled_back = box.info().json["mayflyRolledBack"]
        assert not (acknowledged and rolled_back)
        saved = saved if rolled_back else attempt
        box.control("connect")
        assert box.value("set(x)") == f"{{{saved}}}"
        box.control("pause")
        assert sorted(path.suffix for path in server.saved.iterdir() if path.is_file()) == [".record", ".vm"]


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.chmod(0o600)
    path.write_bytes(data)


def cut(path):
    path.chmod(0o600)
    os.truncate(path, path.stat().st_size // 2)


def test_damaged_files(serve):
    server = serve()
    harms = [(".vm", flip), (".vm", cut), (".vm", Path.unlink), (".record", flip), (".record", cut)]
    healthy, *harmed = (paused(server, 1) for _ in range(len(harms) + 1))
    server.stop()
    for box, (suffix, harm) in zip(harmed, harms, strict=True):
        harm(*server.saved.glob(f"{box.id}*{suffix}"))
    before = set(server.saved.iterdir())
    server.start()

    assert set(server.saved.iterdir()) == before
    assert len(server.call("GET", "/v2/sandboxes").json) == len(harms) + 1
    for box in harmed:
        reply = box.control("connect")
        assert reply.status == 500 and box.id in reply.json["message"], reply.body
        assert box.kill().status == 204 and not list(server.saved.glob(f"{box.id}*"))
    assert resumed(healthy) == "1"


def test_a_full_disk(serve_with_mounts, tmp_path):
    disk = tmp_path / "server0/state"
    disk.mkdir(parents=True)
    server = serve_with_mounts('mount -t tmpfs -o size=160m tmpfs "$0"', disk)
    inside = Path(f"/proc/{server.process.pid}/root{disk}")
    asleep, awake = paused(server, 1), paused(server, 2)
    resumed(awake)
    awake.value("x = 3")
    before = set((inside / "sandboxes").iterdir())
    with open(inside / "filler", "wb") as filler:
        free = os.statvfs(inside)
        os.posix_fallocate(filler.fileno(), 0, free.f_bavail * free.f_frsize)

    for action in ("pause", "snapshots", "fork"):
        reply = awake.control(action)
        assert reply.status == 503 and "No space left" in reply.json["message"], reply.body
    # Here the VM's file is only linked, and it is the record that finds no room.
    assert "No space left" in asleep.control("snapshots").json["message"]
    assert set((inside / "sandboxes").iterdir()) == before
    assert (awake.value("x"), resumed(asleep), server.run("print(4)")["stdout"]) == ("3", "1", "4\n")
    (inside / "filler").unlink()
    assert awake.control("pause").status == 204 and resumed(awake) == "3"


def test_an_audit_log_that_is_full_stops_nothing(serve):
    server = serve("--audit-log", "/dev/full")
    assert [server.run("")["status"] for _ in range(3)] == ["ok"] * 3
    assert server.metric("audit_failures_total") == 3 and server.stderr.count("audit log") == 1


def test_no_descriptors_left(serve):
    server = serve()
    asleep, awake = paused(server, 1), server.create()
    awake.value("x = 2")
    connection = server.send("GET", "/health")
    connection.getresponse().read()
    _, hard = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)

    def on_open_connection(path, body, headers=()):
        connection.request("POST", path, json.dumps(body), {"X-API-Key": server.key, **dict(headers)})
        response = connection.getresponse()
        return response.status, response.read().decode()

    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, hard))
    waiting = server.send("POST", "/v1/run", {"code": "print(3)"})
    eventually(lambda: "cannot accept" in server.stderr)
    for path in (f"/sandboxes/{asleep.id}/connect", f"/sandboxes/{awake.id}/pause"):
        status, text = on_open_connection(path, {})
        assert status == 503 and "Too many open files" in text, text
    tokens = {name: value for name, value in awake.headers.items() if value}
    assert '"text":"2"' in on_open_connection("/execute", {"code": "x"}, tokens)[1]

    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.closing(connection), contextlib.closing(waiting):
        assert json.load(waiting.getresponse())["stdout"] == "3\n"
    assert resumed(asleep) == "1"


def kill_child(server, pid):
    """Kill a process that this server started, and no other that has since taken its number."""
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb") as handle:
        if pid in server.children():
            signal.pidfd_send_signal(handle.fileno(), signal.SIGKILL)


def test_a_sandbox_whose_process_is_killed(serve):
    server = serve()
    saved, unsaved = paused(server, 1), server.create()
    resumed(saved)
    connection, response = saved.begin("x = 2; print(x); import time; time.sleep(1000)")
    for pid in server.children():
        kill_child(server, pid)
    with contextlib.closing(connection):
        assert b'"status":"internal_error"' in response.read()
    eventually(lambda: unsaved.info().status == 404)
    assert saved.control("connect").json["mayflyRolledBack"] and saved.value("x") == "1"
    assert server.create().value("3") == "3"


def test_processes_killed_at_random_cause_no_wrong_answer(serve):
    server, finished = serve(), threading.Event()

    def kill_some():
        chance = random.Random(1)
        while not finished.wait(0.05):
            if children := sorted(server.children()):
                kill_child(server, chance.choice(children))

    def outcome(number):
        code = f"import time; time.sleep(0.01); print({number})"
        if number % 3 == 0:
            reply = server.call("POST", "/run_code", {"code": code, "language": "python"})
            return "fault" if reply.status == 504 else reply.json["run_result"]["stdout"] == f"{number}\n"
        if number % 3 == 1:
            reply = server.call("POST", "/v1/run", {"code": code})
            faulted = reply.status == 500 or reply.json["status"] == "internal_error"
            return "fault" if faulted else reply.json["stdout"] == f"{number}\n"
        sample = {"code": code, "tests": [{"input": "", "output": str(number)}]}
        row = server.call("POST", "/v1/grade", {"samples": [sample]}).json["results"][0]
        return "fault" if row["verdict"] == "grader_error" else row["passed"]

    with ThreadPoolExecutor(9) as threads:
        killer = threads.submit(kill_some)
        try:
            outcomes = list(threads.map(outcome, range(450)))
        finally:
            finished.set()
        killer.result()
    assert False not in outcomes and True in outcomes
    assert server.metric("vms_discarded_total") > 0 and server.metric("calls_running") == 0
    assert server.run("print(1)")["stdout"] == "1\n"


@pytest.mark.alone
def test_a_cell_is_not_charged_while_a_stopped_server_takes_no_output(serve):
    server = serve()
    code = "import time; print(); time.sleep(0.2); print('x' * 4_000_000); 7"
    connection, response = server.create().begin(code, wall_timeout=1)
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(1.3)
    server.process.send_signal(signal.SIGCONT)
    end = json.loads(response.read().splitlines()[-1])
    connection.close()
    assert end["status"] == "ok" and 200 <= end["wall_ms"] < 1000
