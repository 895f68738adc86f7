"""`mayfly shell`, on a real terminal and without one."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios

import pytest


class Screen:
    """`mayfly shell`, with a new terminal as its controlling one."""

    def __init__(self, command):
        self.master, self.slave = os.openpty()
        self.resize(30, 100)
        self.settings = termios.tcgetattr(self.slave)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.slave)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", command, "shell"], env=os.environ | {"TERM": "vt100"}, **streams
        )
        self.await_text(b"$ ")

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def await_text(self, text):
        shown = bytearray()
        while text not in shown[-70000:]:
            assert select.select([self.master], [], [], 60)[0], shown[-2000:]
            shown += os.read(self.master, 65536)
        return shown

    def type(self, keys, awaited):
        os.write(self.master, keys)
        return self.await_text(awaited)

    def assert_ends_with(self, status):
        assert self.process.wait(60) == status
        assert termios.tcgetattr(self.slave) == self.settings


@pytest.fixture
def screen(command):
    opened = Screen(command)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.master)
    os.close(opened.slave)


def test_it_is_a_terminal_like_the_users(screen):
    screen.type(b"echo $(tty) $(stty size) $TERM\r", b"/dev/pts/0 30 100 vt100\r\n")
    screen.resize(31, 101)
    screen.type(b"until [ \"$(stty size)\" = '31 101' ]; do sleep 0.01; done; echo $((6 * 7))\r", b"42\r\n")
    os.write(screen.master, b"exit 7\r")
    screen.assert_ends_with(7)


def test_control_keys_go_to_the_guests_foreground_job(screen):
    waiter = b"sh -c 'echo $((6 * 7)); exec sleep 1000'\r"
    screen.type(waiter, b"42\r\n")
    screen.type(b"\x03", b"$ ")
    screen.type(b"echo $?\r", b"130\r\n")
    screen.type(waiter, b"42\r\n")
    screen.type(b"\x1a", b"Stopped")


def test_all_output_comes_before_the_end(screen):
    shown = screen.type(b"exec seq 200000\r", b"200000\r\n1\r\n") + screen.await_text(b"\n200000\r\n")
    assert shown.endswith("".join(f"{number}\r\n" for number in range(1, 200001)).encode())
    screen.assert_ends_with(0)


def test_a_signal_leaves_the_terminal_as_it_was(screen):
    screen.process.terminate()
    screen.assert_ends_with(-signal.SIGTERM)


def test_without_a_terminal_it_reads_commands(mayfly):
    done = mayfly("shell", "--user", "root", stdin=b"[[ -t 0 ]] || id -un\necho warned >&2\nexit 3\n")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"root\n", b"warned\n")
