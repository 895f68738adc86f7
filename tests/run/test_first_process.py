"""`mayfly` as process 1, in a PID namespace."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from serve.harness import KEY, Server, eventually


@pytest.fixture(scope="module")
def unshare():
    words = ["unshare", "--pid", "--kill-child", *(["--map-current-user"] if os.getuid() else [])]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("no PID namespace can be made here")
    return words


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_the_status_is_the_command_s(command, unshare):
    words = [*unshare, command, "run", "-c", "print(input()); raise SystemExit(7)"]
    done = subprocess.run(words, input=b"in", capture_output=True)
    assert (done.returncode, done.stdout) == (7, b"in\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_a_command_that_has_no_handler_for_it(command, unshare, number, tmp_path):
    os.mkfifo(tmp_path / "code")
    with (
        subprocess.Popen([*unshare, command, "run", tmp_path / "code"]) as process,
        open(tmp_path / "code", "w"),
    ):
        os.kill(children(process.pid)[0], number)
        assert process.wait(60) == 128 + number


def test_a_server_reaps_orphans_and_pauses_its_sandboxes(command, unshare, tmp_path):
    """The shell leaves process 1 two children that it knows nothing of, as orphans are."""
    wrapper = [*unshare, "sh", "-c", 'sleep 600 & sleep 600 & exec "$@"', "sh"]
    server = Server(command, tmp_path, "--api-key", KEY, wrapper=wrapper)
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: server.process.kill())
        (first,) = children(server.process.pid)
        assert all(KEY not in Path(f"/proc/{first}/{name}").read_text() for name in ("cmdline", "environ"))
        *orphans, serving = children(first)
        assert len(orphans) == 2
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
        eventually(lambda: children(first) == [serving])

        box = server.create()
        box.value("kept = 42")
        os.kill(first, signal.SIGHUP)
        assert server.run("while True: pass", timeout=0.05)["status"] == "timeout"
        os.kill(first, signal.SIGTERM)
        assert server.wait() == 0

        server.start()
        assert box.value("kept") == "42"
        os.kill(children(server.process.pid)[0], signal.SIGINT)
        assert server.wait() == 0


def test_ctrl_c_comes_once(command, unshare, tmp_path):
    """A second SIGINT would make the server give up the open call."""
    outer, inner = os.openpty()
    script = f'exec setsid --ctty sh -c \'exec "$@" <&3\' sh "$@" 3<&0 <{os.ttyname(inner)}'
    server = Server(command, tmp_path, wrapper=[*unshare, "sh", "-c", script, "sh"])
    with contextlib.ExitStack() as stack:
        for each in (outer, inner):
            stack.callback(os.close, each)
        stack.callback(server.process.kill)
        call = server.send("POST", "/v1/run", {"code": "import time; time.sleep(1); print('finished')"})
        stack.callback(call.close)
        eventually(lambda: server.metric("calls_running") == 1)
        os.write(outer, b"\x03")
        assert b"finished" in call.getresponse().read()
        assert server.wait() == 0
