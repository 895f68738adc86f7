"""Sandboxes: VMs that keep their variables, files and processes between calls.

The server pauses a sandbox whose lease runs out, and the next call resumes it. A temporary one is killed when
its process exits; if that process never gets the chance, the server deletes it after a day.
"""

from __future__ import annotations

import atexit
import builtins
import contextlib
import errno
import hashlib
import math
import os
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from . import _wire
from ._calls import as_bytes, as_list
from ._errors import Error, SandboxGoneError
from ._http import Reply, given
from ._results import CommandResult, FileInfo, Result, SandboxInfo
from ._server import Server, endpoint, resolve

_LEASE_S = 300
_RENEWAL_S = 30
_TEMPORARY_RETENTION_S = 86400

_temporary: dict[str, Sandbox] = {}


def _control(server: Server, method: str, path: str, body: Any = None, **headers: str) -> Reply:
    return endpoint(server, for_sandboxes=True).request(method, path, body, headers)


def _checked(reply: Reply, *gone_statuses: int) -> Reply:
    if reply.status in gone_statuses and (message := reply.refusal()):
        raise SandboxGoneError(message)
    return reply.checked()


class Sandbox:
    """A VM that keeps its state. It may be used from many threads; cells take turns.

    With a `name`, this is the sandbox of that name if there is one, and the other arguments apply only if
    there is not. A sandbox that has a name or has been paused is kept until it is killed; any other ends with
    its process. Leaving a `with` block pauses one that is kept, and kills any other.
    """

    id: str
    rolled_back: bool
    """Whether, when this object was made, the sandbox had lost its VM and gone back to its last pause."""

    def __init__(
        self,
        *,
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        image: str | None = None,
        timeout: float | None = None,
        wall_timeout: float | None = None,
        memory_mib: int | None = None,
        disk_mib: int | None = None,
        max_processes: int | None = None,
        max_output: int | None = None,
        seed: int | None = None,
        allow: Sequence[str] | None = None,
        metadata: Mapping[str, str] | None = None,
        server: Server | str | None = None,
    ) -> None:
        chosen, kept = resolve(server), name is not None
        body = given(
            templateID=image,
            timeout=_LEASE_S,
            autoPause=True,
            autoResume={"enabled": True},
            pausedRetentionSeconds=None if kept else _TEMPORARY_RETENTION_S,
            envVars=env,
            metadata={**(metadata or {}), **given(**{_wire.NAME_KEY: name})},
            network=given(allowOut=as_list("allow", allow)),
            allow_internet_access=allow is None,
            mayfly=given(
                timeout=timeout,
                wall_timeout=wall_timeout,
                memory_mib=memory_mib,
                disk_mib=disk_mib,
                max_processes=max_processes,
                max_output=max_output,
                seed=seed,
            ),
        )
        # The server makes one sandbox for each such key, however many ask at once.
        headers = {} if name is None else {"Idempotency-Key": hashlib.sha256(name.encode()).hexdigest()}
        access = _control(chosen, "POST", "/sandboxes", body, **headers).checked().json()
        self._adopt(chosen, access, kept)
        self._call_s = _call_length_s(timeout, wall_timeout)
        if kept:
            self._resume()
        else:
            _temporary[self.id] = self

    def _adopt(self, server: Server, access: Mapping[str, Any], kept: bool) -> None:
        self.id = access["sandboxID"]
        self.rolled_back = False
        self._server = server
        self._token = access["envdAccessToken"]
        self._kept = kept
        self._is_borrowed = False  # its maker may have given it a longer timeout than the lease
        self._call_s = 0.0
        self._lease_s = _LEASE_S
        self._renewed_s = time.monotonic()

    def _resume(self) -> None:
        access = self._control("POST", "/connect", {"timeout": _LEASE_S}).json()
        self._token = access["envdAccessToken"]
        self.rolled_back = access["mayflyRolledBack"]

    @classmethod
    def connect(cls, id: str, *, server: Server | str | None = None) -> Sandbox:
        """The sandbox with this id, resumed if it was paused."""
        sandbox = cls.__new__(cls)
        sandbox._adopt(resolve(server), {"sandboxID": id, "envdAccessToken": ""}, kept=True)
        sandbox._resume()
        sandbox._kept = sandbox._control("GET", "").json()["pausedRetentionSeconds"] is None
        sandbox._is_borrowed = True
        return sandbox

    @staticmethod
    def list(*, server: Server | str | None = None) -> builtins.list[SandboxInfo]:
        """The server's sandboxes, running and paused, oldest first. Warns if a node's are missing."""
        missing: dict[str, None] = {}
        found: builtins.list[SandboxInfo] = []
        query = {"order": "asc", "limit": "1000"}
        while True:
            page = _control(resolve(server), "GET", f"/v2/sandboxes?{urlencode(query)}").checked()
            found += map(_wire.read_sandbox_info, page.json())
            missing |= dict.fromkeys(page.headers.get("Mayfly-Missing-Nodes", "").replace(",", " ").split())
            if "X-Next-Token" not in page.headers:
                break
            query["nextToken"] = page.headers["X-Next-Token"]
        if missing:
            text = f"the list lacks the sandboxes of nodes that are unavailable: {', '.join(missing)}"
            warnings.warn(text, RuntimeWarning, stacklevel=2)
        return found

    @staticmethod
    def kill_by_id(id: str, *, server: Server | str | None = None) -> bool:
        """Kills a sandbox without resuming it. False if there is none with this id."""
        reply = _control(resolve(server), "DELETE", f"/sandboxes/{quote(id, safe='')}")
        _temporary.pop(id, None)
        return not (reply.status == 404 and reply.refusal()) and bool(reply.checked())

    def __repr__(self) -> str:
        return f"<mayfly.Sandbox {self.id}>"

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._kept:
            self.kill()
            return
        with contextlib.suppress(SandboxGoneError):
            self.pause()

    def _control(self, method: str, action: str, body: Any = None, *, tolerate: int = 0) -> Reply:
        reply = _control(self._server, method, f"/sandboxes/{quote(self.id, safe='')}{action}", body)
        return reply if reply.status == tolerate else _checked(reply, 404, 409, 502)

    def _call(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] = {}, length_s: float = 0
    ) -> Reply:
        """Calls into the sandbox, under a lease that outlasts `length_s`."""
        # The lease never shrinks, or a short call could cut another thread's long one.
        lease_s, now_s = max(self._lease_s, math.ceil(length_s) + 2 * _RENEWAL_S), time.monotonic()
        if lease_s > self._lease_s or now_s - self._renewed_s > _RENEWAL_S:
            self._renew(lease_s)
            self._lease_s, self._renewed_s = lease_s, now_s
        all_headers = {**self._access(), **headers}
        return endpoint(self._server, for_sandboxes=True).request(method, path, body, all_headers)

    def _renew(self, lease_s: int) -> None:
        # Connecting never brings its end nearer. But it would also resume one that has lost its VM.
        may_connect = self._is_borrowed and self._control("GET", "").json()["state"] == "running"
        self._control("POST", "/connect" if may_connect else "/timeout", {"timeout": lease_s})

    def _access(self) -> dict[str, str]:
        return {"E2b-Sandbox-Id": self.id, "X-Access-Token": self._token}

    def run_code(
        self,
        code: str,
        *,
        language: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        wall_timeout: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Result:
        """Runs a cell, as a notebook does. A cell that passes a limit is interrupted; its variables stay.

        `language` may be "bash", "javascript" or "typescript". Each keeps variables of its own.
        """
        body = given(
            code=code,
            language=language,
            env_vars=env,
            timeout=timeout,
            wall_timeout=wall_timeout,
            metadata=metadata,
        )
        body["exact_text"] = True
        reply = self._call(
            "POST", "/execute", body, {}, _call_length_s(timeout, wall_timeout) or self._call_s
        )
        if language and reply.status == 501:
            raise ValueError(reply.refusal())
        return _wire.read_cell(_checked(reply, 502).body)

    def run_command(
        self,
        command: str,
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        wall_timeout: float = 60,
    ) -> CommandResult:
        """Runs a line of bash with no input, and kills it after `wall_timeout` seconds."""
        if not 0 < wall_timeout < math.inf:
            raise ValueError("`wall_timeout` must be a number of seconds above 0")
        process = given(cmd="/bin/bash", args=["-l", "-c", command], cwd=cwd, envs=env)
        headers = {
            "Content-Type": "application/connect+json",
            "Connect-Timeout-Ms": str(math.ceil(wall_timeout * 1000)),
        }
        body = _wire.frame({"process": process, "stdin": False})
        reply = self._call("POST", "/process.Process/Start", body, headers, wall_timeout)
        return _wire.read_command(_checked(reply, 502).body)

    def shell(
        self, *, user: str | None = None, cwd: str | None = None, env: Mapping[str, str] | None = None
    ) -> int:
        """Joins a shell to this process's stdin, stdout and stderr, and returns its exit status.

        If stdin is a terminal, so is the shell's. The sandbox does not time out while the shell is open.
        """
        from ._shell import Shell  # it needs termios, which not every client's system has

        def renew() -> None:
            self._renew(self._lease_s)

        renew()
        return Shell(endpoint(self._server, for_sandboxes=True), self._access(), renew).run(
            user, cwd, env or {}
        )

    def _file_call(self, path: str, method: str, route: str, body: Any = None, **headers: str) -> Reply:
        reply = self._call(method, route, body, headers)
        if reply.status == 404:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory in the sandbox", path)
        if reply.status in (400, 403, 409, 507):
            raise OSError(reply.refusal())
        return _checked(reply, 502)

    def read_file(self, path: str) -> bytes:
        """A relative path starts at /home/user."""
        return self._file_call(path, "GET", f"/files?{urlencode({'path': path})}").body

    def write_file(self, path: str, content: str | bytes) -> None:
        """Creates or replaces a file, and makes the folders above it."""
        headers = {"Content-Type": "application/octet-stream"}
        self._file_call(path, "POST", f"/files?{urlencode({'path': path})}", as_bytes(content), **headers)

    def list_files(self, path: str = ".") -> builtins.list[FileInfo]:
        """A folder's entries, sorted by name."""
        reply = self._file_call(path, "POST", "/filesystem.Filesystem/ListDir", {"path": path})
        return [_wire.read_file_info(entry) for entry in reply.json()["entries"]]

    def pause(self) -> None:
        """Saves the sandbox to disk, where it is kept until it is killed. The next call resumes it."""
        if not self._kept:
            self._control("PUT", "/paused-retention", {"pausedRetentionSeconds": None})
            self._kept = True
            _temporary.pop(self.id, None)
        self._control("POST", "/pause", {}, tolerate=409)

    def fork(self) -> Sandbox:
        """A copy, with the same variables, files and processes. It has no name."""
        [outcome] = self._control("POST", "/fork", {"timeout": _LEASE_S}).json()
        if "error" in outcome:
            raise Error(outcome["error"]["message"])
        copy = type(self).__new__(type(self))
        copy._adopt(self._server, outcome["sandbox"], kept=False)
        copy._call_s = self._call_s
        _temporary[copy.id] = copy
        copy._control("PUT", "/paused-retention", {"pausedRetentionSeconds": _TEMPORARY_RETENTION_S})
        return copy

    def kill(self) -> None:
        """Ends the sandbox and deletes what was saved of it. Does nothing if it is gone already."""
        self.kill_by_id(self.id, server=self._server)


def _call_length_s(timeout: float | None, wall_timeout: float | None) -> float:
    length_s = wall_timeout or (2 * timeout + 1 if timeout else 0)
    # The server will refuse a timeout that is not finite, so such a call needs no lease.
    return length_s if math.isfinite(length_s) else 0


@atexit.register  # Registered after _server's handler, so it runs while the servers are still up.
def _kill_temporary() -> None:
    unreachable = set()
    while _temporary:
        _, sandbox = _temporary.popitem()
        if sandbox._server in unreachable:
            continue
        try:
            # Another object, perhaps in another process, may have paused it since.
            with contextlib.suppress(SandboxGoneError):
                if sandbox._control("GET", "").json()["pausedRetentionSeconds"] is not None:
                    sandbox.kill()
        except Error:
            unreachable.add(sandbox._server)


os.register_at_fork(after_in_child=_temporary.clear)
