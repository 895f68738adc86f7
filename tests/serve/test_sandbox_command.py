"""`mayfly sandbox`, with its shell on a real pseudo-terminal."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import termios
from pathlib import Path

import mayfly
import pytest
from serve.harness import eventually

COMPLETION = Path(__file__).parents[2] / "packaging/completion.bash"


@pytest.fixture
def environment(server):
    return {**os.environ, "MAYFLY_URL": server.url, "MAYFLY_API_KEY": server.key, "TERM": "vt220"}


@pytest.fixture
def call(command, environment):
    def run(*words, stdin=b"", **variables):
        done = subprocess.run(
            [command, "sandbox", *words], input=stdin, capture_output=True, env=environment | variables
        )
        return done.returncode, done.stdout.decode("latin-1"), done.stderr.decode()

    return run


class Terminal:
    def __init__(self, words, environment):
        self.outer, self.inner = os.openpty()
        termios.tcsetwinsize(self.outer, (30, 100))
        self.usual, self.shown = termios.tcgetattr(self.inner), b""
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.inner)
        self.process = subprocess.Popen(["setsid", "--ctty", *words], env=environment, **streams)

    def wait_for(self, text):
        def has_come():
            while select.select([self.outer], [], [], 0.01)[0]:
                self.shown += os.read(self.outer, 1 << 16)
            return text.encode() in self.shown

        eventually(has_come)
        self.shown = self.shown.partition(text.encode())[2]

    def type(self, keys, expected=""):
        os.write(self.outer, keys.encode())
        self.wait_for(expected) if expected else None

    def end(self):
        status = self.process.wait(60)
        assert termios.tcgetattr(self.inner) == self.usual
        return status


@pytest.fixture
def open_shell(command, environment):
    with contextlib.ExitStack() as cleanup:

        def start(box):
            terminal = Terminal([command, "sandbox", "shell", box.id], environment)
            cleanup.callback(os.close, terminal.outer)
            cleanup.callback(os.close, terminal.inner)
            cleanup.callback(terminal.process.wait)
            cleanup.callback(terminal.process.kill)
            terminal.wait_for("$ ")
            return terminal

        yield start


def test_list_and_kill(server, call):
    assert call("list", "--json") == (0, "", "")
    first, second = server.create(metadata={"task": "a\x1b[2J\nb"}), server.create(templateID="python")
    second.control("pause", {})
    _, *rows = (line.split() for line in call("list")[1].splitlines())
    assert [row[:3] for row in rows] == [[first.id, "running", "base"], [second.id, "paused", "python"]]
    assert rows[0][-1] == r"task=a\x1b[2J\nb"
    assert json.loads(call("list", "--json")[1].splitlines()[0])["metadata"] == {"task": "a\x1b[2J\nb"}

    status, _, errors = call("kill", "absent", second.id)
    assert status == 1 and "there is no sandbox 'absent'" in errors
    assert call("list", "--quiet") == (0, f"{first.id}\n", "")
    assert call("kill", first.id) == (0, "", "") and first.info().status == 404


def test_errors_name_their_cause(server, call):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for words, variables, status, cause in [
            (["list"], {"MAYFLY_URL": ""}, 2, "set MAYFLY_URL"),
            (["list"], {"MAYFLY_URL": "nonsense"}, 1, "a server's URL is"),
            (["list"], {"MAYFLY_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}"}, 1, "Connection refused"),
            (["list"], {"MAYFLY_API_KEY": "wrong"}, 1, "MAYFLY_API_KEY"),
            (["kill", ""], {}, 2, "not a sandbox's id"),
            (["shell", "absent"], {}, 125, "was not found"),
            (["shell", "--cwd", "/absent", server.create().id], {}, 125, "/absent"),
        ]:
            found = call(*words, **variables)
            assert found[0] == status and cause in found[2] and "Traceback" not in found[2], found


def test_completion(server, command, environment):
    def complete(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _mayfly; echo "${COMPREPLY[@]}"'
        line = ["bash", "-c", script, COMPLETION, command]
        return subprocess.check_output([*line, *words], env=environment, text=True).split()

    box = server.create()
    assert complete("sa") == ["sandbox"] and complete("sandbox", "") == ["kill", "list", "shell"]
    assert complete("sandbox", "shell", "--u") == ["--user"]
    assert complete("sandbox", "kill", box.id[:3]) == [box.id]


def test_a_shell_without_a_terminal(server, call):
    box = server.create(timeout=3600)
    box.value("open('kept', 'wb').write(bytes(range(256)))")
    end = box.info().json["endAt"]
    found = call("shell", box.id, stdin=b"cat kept; echo wrong >&2; exit 3")
    assert found == (3, bytes(range(256)).decode("latin-1"), "wrong\n")
    assert box.info().json["endAt"] == end
    box.control("pause", {})
    assert call("shell", "--user", "root", "--cwd", "/tmp", box.id, stdin=b"id -u; pwd")[1] == "0\n/tmp\n"
    assert call("shell", box.id, stdin=b"kill -TERM $$")[0] == 128 + signal.SIGTERM


def test_a_shell_on_a_terminal(server, open_shell):
    terminal = open_shell(server.create())
    assert not termios.tcgetattr(terminal.inner)[3] & (termios.ICANON | termios.ECHO | termios.ISIG)
    terminal.type("echo $TERM $(stty size) é\r", "vt220 30 100 é")
    terminal.type("sh -c 'trap \"stty size\" WINCH; echo wait$?; while sleep 0.1; do :; done'\r", "wait0")
    termios.tcsetwinsize(terminal.outer, (41, 123))
    terminal.wait_for("41 123")
    terminal.type("\x03", "$ ")
    terminal.type("exit 7\r")
    assert terminal.end() == 7


def test_a_shell_that_is_cut_off(server, open_shell):
    box = server.create()
    terminal = open_shell(box)
    terminal.process.terminate()
    assert terminal.end() == 128 + signal.SIGTERM
    eventually(lambda: box.call("POST", "/process.Process/List", {}).json == {"processes": []})

    terminal = open_shell(box)
    box.kill()
    terminal.wait_for("mayfly sandbox: ")
    assert terminal.end() == 125


def test_the_package_does_not_shorten_the_life_of_another_clients_sandbox(server):
    box = server.create(timeout=3600)
    end = box.info().json["endAt"]
    borrowed = mayfly.Sandbox.connect(box.id, server=mayfly.Server(server.url, api_key=server.key))
    assert borrowed.run_command("echo renewed", wall_timeout=600).stdout == "renewed\n"
    assert box.info().json["endAt"] == end
