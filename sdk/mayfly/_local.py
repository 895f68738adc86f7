"""Starts `mayfly serve` on loopback, with a random key, and lets it end.

A server exits when its stdin closes, and the kernel closes it however Python ends. For programs and grading
each process has a private server, whose stdin is a pipe.

Sandboxes are kept in a state folder, which only one server can use. All the processes that use a folder
therefore share its server. Its stdin is a FIFO that each of them holds open, so it ends with the last:

    turn.lock    locked by whoever is joining, starting or leaving
    server.lock  locked for as long as the server lives
    stdin        the FIFO, made anew for each server; whoever holds it open also has a shared lock on it
    server.json  the server's URL, key and flags
    server.log   its stderr
"""

import contextlib
import fcntl
import json
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from . import _places
from ._errors import Error
from ._http import Endpoint, has_event

_FORMAT_VERSION = 1
_WAIT_S = 120  # for another server to start, or to save its sandboxes and exit

# A local server has no client but its own user, so its ceilings are as high as they go.
_USUAL_FLAGS = ("--max-memory", "30720", "--max-timeout", "31536000", "--max-life", "31536000")

_children: list[subprocess.Popen[bytes]] = []


def _reap() -> None:
    _children[:] = [child for child in _children if child.poll() is None]


def _start(flags: Sequence[str], stdin: int, log: IO[bytes], held: Sequence[int] = ()) -> tuple[str, str]:
    """Returns the URL and the key of a server that is ready. It keeps the descriptors in `held` open."""
    key = secrets.token_hex(32)
    arguments = [_places.command(), "serve", *_USUAL_FLAGS, *flags]
    _reap()
    child = subprocess.Popen(
        [*arguments, "--listen", "127.0.0.1:0", "--exit-with-stdin"],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=log,
        env={**os.environ, "MAYFLY_API_KEY": key},
        pass_fds=held,
        start_new_session=True,  # Ctrl-C is for Python to handle
    )
    _children.append(child)
    assert child.stdout
    with child.stdout:
        ready = child.stdout.readline()
    if not ready:
        status = child.wait()
        log.seek(0)
        cause = log.read().decode(errors="replace").strip()
        raise Error(f"the server did not start (exit status {status}): {cause}")
    return json.loads(ready)["url"], key


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline_s = time.monotonic() + _WAIT_S
        while not _try_lock(descriptor):
            if time.monotonic() > deadline_s:
                raise Error(
                    f"{path} stays locked; if another machine uses that folder, choose another `state`"
                )
            time.sleep(0.005)
        yield descriptor
    finally:
        os.close(descriptor)


def _create_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class LocalServer:
    """Keeps a server running for this process. The caller's lock keeps threads and forks out of it."""

    endpoint: Endpoint
    _stdin: int

    def is_alive(self) -> bool:
        return self._stdin >= 0 and not has_event(self._stdin, 0)  # a pipe with no reader has an error

    def let_go(self) -> None:
        self.endpoint.close()
        descriptor, self._stdin = self._stdin, -1
        os.close(descriptor)

    def stop(self) -> None:
        """Closes the server's stdin, and waits for it to exit unless another process uses it."""
        raise NotImplementedError


class PrivateServer(LocalServer):
    def __init__(self, flags: Sequence[str]) -> None:
        reader, self._stdin = os.pipe()
        try:
            with tempfile.TemporaryFile() as log:
                self.endpoint = Endpoint(
                    *_start(["--no-state", "--drain-timeout", "0.1", *flags], reader, log)
                )
        except BaseException:
            os.close(self._stdin)
            raise
        finally:
            os.close(reader)
        self._process = _children[-1]

    def stop(self) -> None:
        self.let_go()
        self._process.terminate()  # in case a fork that Python did not see still holds the pipe
        self._process.wait()


class SharedServer(LocalServer):
    def __init__(self, flags: Sequence[str], folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(folder / "turn.lock"):
            stdin = self._join()
            self._stdin = self._start_anew(flags) if stdin is None else stdin
            try:
                fcntl.flock(self._stdin, fcntl.LOCK_SH)
                self.endpoint = self._read_address(flags)
            except BaseException:
                os.close(self._stdin)
                raise

    def _join(self) -> int | None:
        try:
            stdin = os.open(self._folder / "stdin", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return None
        if not _try_lock(stdin):
            return stdin  # another process has held it all along, so the server has seen no end of input
        os.close(stdin)
        return None

    def _start_anew(self, flags: Sequence[str]) -> int:
        folder, fifo = self._folder, self._folder / "stdin"
        with _locked(folder / "server.lock") as life, contextlib.ExitStack() as on_failure:
            fifo.unlink(missing_ok=True)
            os.mkfifo(fifo, 0o600)
            with (
                open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader,
                open(folder / "server.log", "w+b", opener=_create_private) as log,
            ):
                stdin = os.open(fifo, os.O_WRONLY)
                on_failure.callback(os.close, stdin)
                own_flags = ["--drain-timeout", "0.1", *flags, "--state", str(folder)]
                url, key = _start(own_flags, reader.fileno(), log, [life])
            with open(folder / "server.json", "w", opener=_create_private) as address:
                json.dump({"version": _FORMAT_VERSION, "url": url, "key": key, "flags": flags}, address)
            on_failure.pop_all()
        return stdin

    def _read_address(self, flags: Sequence[str]) -> Endpoint:
        address = json.loads(self._folder.joinpath("server.json").read_bytes())
        if address["version"] != _FORMAT_VERSION:
            raise Error(f"{self._folder} is in use by another release of Mayfly")
        if address["flags"] != list(flags):
            raise Error(
                f"{self._folder} is in use by a server with the flags {address['flags']}: "
                "give the same flags, or another `state`"
            )
        return Endpoint(address["url"], address["key"])

    def stop(self) -> None:
        with contextlib.ExitStack() as turn:
            try:
                turn.enter_context(_locked(self._folder / "turn.lock"))
                is_last = self.is_alive() and _try_lock(self._stdin)
            except FileNotFoundError:  # the folder was deleted
                is_last = False
            finally:
                self.let_go()
            if is_last:
                turn.enter_context(_locked(self._folder / "server.lock"))
        _reap()
