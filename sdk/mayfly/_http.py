"""HTTP to one server, over connections that are kept for reuse.

http.client reads no proxy variable and follows no redirect, so code and keys go only where the URL says. No
request is ever sent twice.
"""

import contextlib
import errno
import http.client
import json
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from ._errors import Error

_CONNECT_TIMEOUT_S = 30
_IDLE_S = 30  # how long a connection is kept: less than the server keeps one
_IDLE_CONNECTIONS_MAX = 64
_DESCRIPTOR_POLL_S = 0.25


def _plain(value: Any) -> Any:
    """What JSON can hold of the values that NumPy, pandas, Arrow and Hugging Face's data sets give."""
    if is_record(value):
        return dict(value)
    if isinstance(value, bytes | bytearray):  # a Parquet column that is not marked as text
        return value.decode(errors="surrogateescape")
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for method in ("as_py", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")


def is_record(value: Any) -> bool:
    """Whether it is a mapping, or acts as one with named members, as a row of a pandas table does."""
    if isinstance(value, Mapping):
        return True
    return hasattr(value, "keys") and all(isinstance(key, str) for key in value.keys())  # noqa: SIM118


def encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def given(**members: Any) -> dict[str, Any]:
    """The members that are not None."""
    return {name: value for name, value in members.items() if value is not None}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError as error:
            raise Error(f"cannot read the server's reply ({error}): {self.body[:200]!r}") from None

    def refusal(self) -> str | None:
        """The message of an error that Mayfly wrote, rather than a proxy."""
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            document = json.loads(self.body)
            return str(document.get("error", document)["message"])
        return None

    def checked(self) -> "Reply":
        if self.status < 300:
            return self
        message = self.refusal()
        if message and self.status in (400, 404, 413):
            raise ValueError(message)
        if message and self.status == 401:
            raise Error(f"{message} (by default, the key is taken from MAYFLY_API_KEY)")
        raise Error(message or f"the server answered with status {self.status}: {self.body[:200]!r}")


class Cancellation:
    """Lets one thread end another's call. The server stops the code of a client that has hung up.

    Without `hangs_up`, a call can be cancelled only until it sends its first request.
    """

    def __init__(self, *, hangs_up: bool = True) -> None:
        self._lock = threading.Lock()
        self._hangs_up = hangs_up
        self._must_finish = False
        self._cancelled = False
        self._socket: socket.socket | None = None

    def cancel(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._cancelled = not self._must_finish
            if self._cancelled and self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def check(self) -> None:
        if self._cancelled:
            raise Error("the call was cancelled")

    @contextlib.contextmanager
    def watching(self, connection: socket.socket) -> Iterator[None]:
        with self._lock:
            self.check()
            self._must_finish = not self._hangs_up
            self._socket = connection
        try:
            yield
        finally:
            with self._lock:
                self._socket = None


cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)

_holders: set[object] = set()  # a token for each request, to any server, that has or is opening a connection
os.register_at_fork(after_in_child=_holders.clear)


def has_event(descriptor: int, events: int) -> bool:
    """Whether the descriptor has one of `events`, or an error, now."""
    poller = select.poll()
    poller.register(descriptor, events)
    return bool(poller.poll(0))


class Endpoint:
    """A server's address and key. It takes no lock, so a fork cannot catch it holding one."""

    def __init__(self, url: str, api_key: str | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise ValueError("a server's URL is http://HOST[:PORT][/PATH] or the same with https")
        if api_key and not api_key.isprintable():  # http.client's own error would repeat the key
            raise ValueError("the key holds a line break or another character that a header cannot carry")
        self._secure = parts.scheme == "https"
        self._address = parts.netloc
        self._root = parts.path.rstrip("/")
        self._headers = {"X-API-Key": api_key} if api_key else {}
        self._idle: list[tuple[http.client.HTTPConnection, float]] = []

    def _take_idle(self) -> Iterator[tuple[http.client.HTTPConnection, float]]:
        while True:
            try:
                entry = self._idle.pop()
            except IndexError:
                return
            yield entry

    def close(self) -> None:
        for connection, _ in self._take_idle():
            connection.close()

    def _connect(self) -> http.client.HTTPConnection:
        for connection, since_s in self._take_idle():
            # An idle connection that is readable has been closed by the server.
            if time.monotonic() - since_s < _IDLE_S and not has_event(
                connection.sock.fileno(), select.POLLIN
            ):
                return connection
            connection.close()
        kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
        connection = kind(self._address, timeout=_CONNECT_TIMEOUT_S)
        connection.connect()
        # A call is silent for as long as its code runs, so TCP's probes tell when the server has vanished.
        connection.sock.settimeout(None)
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10)
        return connection

    def _wait_to_connect(self, token: object, watcher: Cancellation) -> http.client.HTTPConnection:
        """If the process has no descriptor left, waits for as long as another request may give one back."""
        delay_s = 0.005
        while True:
            watcher.check()
            had_others = bool(_holders)
            _holders.add(token)
            try:
                return self._connect()
            except OSError as error:
                _holders.discard(token)
                if error.errno not in (errno.EMFILE, errno.ENFILE) or not (had_others or _holders):
                    raise
            time.sleep(delay_s)
            delay_s = min(2 * delay_s, _DESCRIPTOR_POLL_S)

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] = {}) -> Reply:
        """`body` is sent as it is if it is bytes, and otherwise as JSON."""
        content = body if body is None or isinstance(body, bytes) else encode(body)
        all_headers = {"Content-Type": "application/json", **self._headers, **headers}
        watcher = cancellation.get() or Cancellation()
        token = object()
        try:
            with contextlib.ExitStack() as on_failure:
                connection = self._wait_to_connect(token, watcher)
                on_failure.callback(connection.close)
                with watcher.watching(connection.sock):
                    # A server that refuses a body stops reading it, and its reply says why.
                    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                        connection.request(method, self._root + path, content, all_headers)
                    response = connection.getresponse()
                    reply = Reply(response.status, response.headers, response.read())
                if connection.sock and len(self._idle) < _IDLE_CONNECTIONS_MAX:
                    on_failure.pop_all()
                    self._idle.append((connection, time.monotonic()))
        except (OSError, http.client.HTTPException) as error:
            raise self._failure(error) from error
        finally:
            _holders.discard(token)
        return reply

    @contextlib.contextmanager
    def stream(self, path: str, body: bytes, headers: Mapping[str, str]) -> Iterator[Callable[[int], bytes]]:
        """Posts `body`, and gives a function that waits for so many more bytes of the reply."""

        def read(size: int) -> bytes:
            try:
                content = response.read(size)
            except (OSError, http.client.HTTPException) as error:
                raise self._failure(error) from error
            if len(content) < size:
                raise Error(f"the server at {self._address} closed the connection")
            return content

        with contextlib.ExitStack() as cleanup:
            try:
                connection = cleanup.enter_context(contextlib.closing(self._connect()))
                connection.request("POST", self._root + path, body, {**self._headers, **headers})
                response = cleanup.enter_context(connection.getresponse())
                if response.status >= 300:
                    Reply(response.status, response.headers, response.read()).checked()
            except (OSError, http.client.HTTPException) as error:
                raise self._failure(error) from error
            yield read

    def _failure(self, error: Exception) -> Error:
        cause = getattr(error, "strerror", None) or repr(error)
        return Error(f"the connection to the server at {self._address} failed: {cause}")
