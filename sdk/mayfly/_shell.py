"""A shell in a sandbox, joined to this process's own standard streams.

The calling thread shows the shell's output. One more thread sends what is typed, and another keeps the
sandbox from timing out. Their failures are not reported: if one matters, the output ends with its cause.
"""

import base64
import contextlib
import os
import select
import signal
import termios
import threading
import tty
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _wire
from ._errors import Error
from ._http import Endpoint, given

_STDIN, _STDOUT, _STDERR = range(3)
_CHOICE_OF_SHELL = "command -v bash >/dev/null && exec bash; exec sh"
_INPUT_BYTES_MAX = 1 << 16
_POLL_S = 0.1
_RENEWAL_S = 30
_HANG_UP_WAIT_S = 3


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    usual = termios.tcgetattr(_STDIN)
    try:
        tty.setraw(_STDIN, termios.TCSANOW)
        yield
    finally:
        with contextlib.suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(_STDIN, termios.TCSADRAIN, usual)


def _window() -> dict[str, Any]:
    size = os.get_terminal_size(_STDIN)
    return {"size": {"rows": size.lines, "cols": size.columns}}


def _write_all(descriptor: int, content: bytes) -> None:
    while content:
        select.select([], [descriptor], [])  # another program may have made it non-blocking
        content = content[os.write(descriptor, content) :]


def _exit_status(end: Mapping[str, Any]) -> int:
    """The server names a signal by the C library's words for it."""
    if end["exited"]:
        return int(end["exitCode"])
    words = end["status"].removeprefix("signal: ").removesuffix(" (out of memory)").lower()
    numbers = (number for number in range(1, signal.NSIG) if str(signal.strsignal(number)).lower() == words)
    return 128 + next(numbers, signal.SIGKILL)


def _in_background(function: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        with contextlib.suppress(Error, OSError, ValueError):
            function()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


class Shell:
    def __init__(self, server: Endpoint, access: Mapping[str, str], renew: Callable[[], None]) -> None:
        self._server, self._access, self._renew = server, access, renew
        self._window = _window() if os.isatty(_STDIN) else None
        self._pid = 0
        self._ended = threading.Event()

    def run(self, user: str | None, cwd: str | None, env: Mapping[str, str]) -> int:
        kind = {"TERM": os.environ.get("TERM", "xterm")} if self._window else {}
        process = given(cmd="/bin/sh", args=["-c", _CHOICE_OF_SHELL], cwd=cwd, envs={**kind, **env})
        start = _wire.frame(given(process=process, pty=self._window, stdin=True))
        headers = {**self._access, "Content-Type": "application/connect+json"}
        if user:
            headers["Authorization"] = f"Basic {base64.b64encode(f'{user}:'.encode()).decode()}"
        try:
            with (
                self._server.stream("/process.Process/Start", start, headers) as read,
                _raw_terminal() if self._window else contextlib.nullcontext(),
            ):
                return self._show_output(read)
        except BaseException:
            if self._pid:  # or the shell would outlive its connection
                _in_background(lambda: self._tell("SendSignal", signal="SIGNAL_SIGKILL")).join(
                    _HANG_UP_WAIT_S
                )
            raise
        finally:
            self._ended.set()

    def _show_output(self, read: Callable[[int], bytes]) -> int:
        while True:
            message = _wire.read_message(read)
            if "error" in message:
                self._pid = 0  # a call would wake a sandbox that has just been paused
                raise _wire.stream_error(message["error"])
            event = message.get("event", {})
            if "start" in event:
                self._pid = event["start"]["pid"]
                _in_background(self._send_input)
                _in_background(self._keep_alive)
            for stream, data in event.get("data", {}).items():
                _write_all(_STDERR if stream == "stderr" else _STDOUT, base64.b64decode(data))
            if "end" in event:
                return _exit_status(event["end"])

    def _tell(self, action: str, **members: Any) -> None:
        body = {"process": {"pid": self._pid}, **members}
        self._server.request("POST", f"/process.Process/{action}", body, self._access).checked()

    def _send_input(self) -> None:
        while True:
            readable, _, _ = select.select([_STDIN], [], [], _POLL_S)
            if self._ended.is_set():
                return
            if self._window and self._window != (window := _window()):
                self._window = window
                self._tell("Update", pty=window)
            if not readable:
                continue
            if not (typed := os.read(_STDIN, _INPUT_BYTES_MAX)):
                self._tell("CloseStdin")
                return
            self._tell(
                "SendInput", input={"pty" if self._window else "stdin": base64.b64encode(typed).decode()}
            )

    def _keep_alive(self) -> None:
        while not self._ended.wait(_RENEWAL_S):
            with contextlib.suppress(Error):
                self._renew()
