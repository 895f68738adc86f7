"""Runs cells in one bash, which keeps its variables, functions, folder and jobs.

The bash is interactive, since only that kind outlives an interrupt or a syntax error. It is told to source
each cell, and then to report the status on a pipe. Its own stderr, where prompts go, leads nowhere.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import shlex
import signal
import subprocess

import _mayfly

from . import end_cell

# These are far above the descriptors that scripts choose for themselves.
_STDERR, _REPORTS = 201, 202
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def _assignments(values: dict[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in values.items() if _NAME.fullmatch(name)]


class Bash:
    """The shell. This process ends when it does, and in the same way."""

    def __init__(self, program: str) -> None:
        self.folder = f"/dev/shm/.bash-{os.urandom(4).hex()}"
        self.number = 0  # of the running cell, or 0
        self.was_interrupted = False
        reports, reports_end = os.pipe()
        os.dup2(2, _STDERR)
        os.dup2(reports_end, _REPORTS)
        self.reports = open(reports, "rb")  # noqa: SIM115
        words = ["bash", "--norc", "--noediting", "-i", "+m", "+H", "+o", "history"]
        self.process = subprocess.Popen(
            words,
            executable=program,
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=(_STDERR, _REPORTS),
            bufsize=0,
        )
        signal.signal(signal.SIGINT, self._on_interrupt)
        signal.signal(signal.SIGCHLD, self._on_child)
        self._on_child()
        self._tell("unset HISTFILE")

    def _on_child(self, *_: object) -> None:
        status = self.process.poll()
        if status is None:
            return
        if status < 0:
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        os._exit(status)

    def _on_interrupt(self, *_: object) -> None:
        """The shell has had the signal too, and may have dropped the line that it was reading."""
        if self.number:
            self.was_interrupted = True
            self._ask_for_report()

    def _tell(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n".encode())

    def _ask_for_report(self) -> None:
        self._tell(f'\\builtin echo "{self.number} $?" >&{_REPORTS}')

    def _write(self, name: str, content: bytes) -> str:
        os.makedirs(self.folder, 0o700, exist_ok=True)  # a cell may have cleared /dev/shm
        with open(f"{self.folder}/{name}", "wb") as file:
            file.write(content)
        return file.name

    def run(self, number: int, code: bytes, settings: list[str], own_settings: list[str]) -> int:
        """Return a cell's status. `settings` are assignments to keep; `own_settings` are for this cell."""
        cell = self._write("cell", code.replace(b"\r\n", b"\n"))
        lines = [f"\\builtin export {each}" for each in settings]
        streams = f"</dev/null 2>&{_STDERR} {_STDERR}>&- {_REPORTS}>&-"
        lines.append(" ".join([*own_settings, "\\source", cell, streams]))
        start = self._write("start", "\n".join(lines).encode(errors="replace"))
        self.was_interrupted = False
        self._tell(f"\\source {start}")
        self.number = number
        self._ask_for_report()
        while (report := self.reports.readline().split())[:1] != [b"%d" % number]:
            continue
        self.number = 0
        return int(report[1])

    def reseed(self) -> None:
        """Give $RANDOM a new seed."""
        self._tell(f"RANDOM={int.from_bytes(os.urandom(3), 'little')}")


def serve(program: str, message: list[bytes]) -> None:
    """Serve this cell and all later ones. A status other than 0 is the cell's exception."""
    bash = Bash(program)
    for number in itertools.count(1):
        options = json.loads(message[2] or b"{}")
        if options.get("reseed"):
            bash.reseed()
        lasting, own = options.get("lasting_env") or {}, options.get("env") or {}
        code = message[1].decode("utf-8-sig", "surrogateescape").encode(errors="surrogateescape")
        if unfit := [name for name in own if not _NAME.fullmatch(name)]:
            end_cell("ValueError", f"bash cannot set a variable named {unfit[0]!r}")
        elif not (status := bash.run(number, code, _assignments(lasting), _assignments(own))):
            end_cell()
        elif bash.was_interrupted:
            end_cell("KeyboardInterrupt", "the cell was interrupted")
        else:
            end_cell("ExitStatus", str(status))
        message = _mayfly.receive()
