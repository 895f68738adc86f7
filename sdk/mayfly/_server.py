"""Chooses the server that a call goes to, and tracks the local servers that this process keeps running."""

import atexit
import hashlib
import os
import threading
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from . import _places
from ._errors import Error
from ._http import Endpoint, encode
from ._local import LocalServer, PrivateServer, SharedServer

_Key = tuple[tuple[str, ...], Path | None]  # flags, and the state folder of a shared server

_lock = threading.RLock()  # held across a fork, so that the child knows every pipe that it must close
_local: dict[_Key, LocalServer] = {}
_remote: dict[tuple[str, str | None], Endpoint] = {}


@dataclass(frozen=True)
class Server:
    """Says where code runs. It holds no resource itself, so it may be copied and pickled.

    With `url`, that is a running `mayfly serve`; `api_key` defaults to MAYFLY_API_KEY. Otherwise one is
    started when it is first needed, with `flags` on its command line, and keeps its sandboxes in the folder
    `state`. With no argument at all, MAYFLY_URL is used if it is set.
    """

    url: str | None = None
    _: KW_ONLY
    api_key: str | None = field(default=None, repr=False)
    flags: Sequence[str] = ()
    state: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.flags, str):
            raise TypeError("`flags` is a list of words, such as ['--allow', 'example.com']")
        if self.url is not None and (self.flags or self.state):
            raise ValueError("`flags` and `state` are for a local server, and cannot go with `url`")
        object.__setattr__(self, "flags", tuple(map(str, self.flags)))
        if self.state is not None:
            object.__setattr__(self, "state", os.path.abspath(self.state))

    def close(self) -> None:
        """Lets go of the local server now, rather than at exit. A later call starts it again."""
        with _lock:
            for key in (_key(self, for_sandboxes=False), _key(self, for_sandboxes=True)):
                if key in _local:
                    _local.pop(key).stop()


def resolve(server: Server | str | None) -> Server:
    chosen = server if isinstance(server, Server) else Server(server)
    url = os.environ.get("MAYFLY_URL")
    if url and chosen.url is None and not chosen.flags and not chosen.state:
        return Server(url, api_key=chosen.api_key)
    return chosen


def _key(server: Server, for_sandboxes: bool) -> _Key:
    flags = tuple(server.flags)
    if not for_sandboxes:
        return flags, None
    if server.state:
        return flags, Path(server.state)
    # Programs that ask for different rules must not share a server.
    name = hashlib.sha256(encode(flags)).hexdigest()[:16] if flags else "default"
    return flags, _places.data_directory() / "python" / name


def endpoint(server: Server, *, for_sandboxes: bool) -> Endpoint:
    """Starts a local server if it is not running, or no longer."""
    if server.url is not None:
        address = server.url, server.api_key or os.environ.get("MAYFLY_API_KEY")
        return _remote.get(address) or _remote.setdefault(address, Endpoint(*address))
    flags, folder = key = _key(server, for_sandboxes)
    local = _local.get(key)
    if local and local.is_alive():
        return local.endpoint
    with _lock:
        try:
            if key in _local and not _local[key].is_alive():
                _local.pop(key).stop()
            if key not in _local:
                _local[key] = SharedServer(flags, folder) if folder else PrivateServer(flags)
        except OSError as error:
            raise Error(f"cannot start the server: {error}") from error
        return _local[key].endpoint


def _close_remote() -> None:
    while _remote:
        _remote.popitem()[1].close()


@atexit.register
def _stop_all() -> None:
    with _lock:
        _close_remote()
        while _local:
            _local.popitem()[1].stop()


def _leave_to_parent() -> None:
    _close_remote()
    while _local:
        _local.popitem()[1].let_go()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_leave_to_parent)
