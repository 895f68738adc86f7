"""A `mayfly serve` of the harness's own, on loopback, and a client for it."""

import contextlib
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .harness import Failed, Harness, expect


@dataclass
class Sandbox:
    """What names a sandbox and opens it."""

    name: str
    token: str


class Server:
    """One kept-alive connection to the server, and what the host knows of its process."""

    def __init__(self, pid: int, url: str) -> None:
        self.process = Path(f"/proc/{pid}")
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def request(self, method: str, path: str, body: object = None, sandbox: Sandbox | None = None) -> bytes:
        """Return the body of a reply that must be a success. A body that is not bytes is sent as JSON."""
        headers = {"Content-Type": "application/json"}
        if sandbox:
            headers |= {"E2b-Sandbox-Id": sandbox.name, "X-Access-Token": sandbox.token}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        self.connection.request(method, path, data, headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise Failed(f"{method} {path} gave {reply.status}: {content[:300]!r}")
        return content

    def run(self, code: str, **fields: object) -> Any:
        """Return the result of a stateless call."""
        return json.loads(self.request("POST", "/v1/run", {"code": code, **fields}))

    def create(self, template: str = "base") -> Sandbox:
        """Start a sandbox."""
        reply = json.loads(self.request("POST", "/sandboxes", {"templateID": template, "timeout": 3600}))
        return Sandbox(reply["sandboxID"], reply["envdAccessToken"])

    def execute(self, sandbox: Sandbox, code: str, expected: str) -> None:
        """Run a cell that must print the expected line."""
        events = map(json.loads, self.request("POST", "/execute", {"code": code}, sandbox).splitlines())
        expect(
            "".join(event["text"] for event in events if event["type"] == "stdout").strip(), expected, code
        )

    def pause(self, sandbox: Sandbox) -> None:
        """Pause a sandbox to disk."""
        self.request("POST", f"/sandboxes/{sandbox.name}/pause", {})

    def resume(self, sandbox: Sandbox) -> None:
        """Resume a paused sandbox."""
        self.request("POST", f"/sandboxes/{sandbox.name}/connect", {})

    def kill(self, sandbox: Sandbox) -> None:
        """End a sandbox."""
        self.request("DELETE", f"/sandboxes/{sandbox.name}")

    def children(self) -> list[Path]:
        """Return the /proc folders of the server's child processes."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "stat").read_text().rpartition(")")[2].split()[1] == self.process.name:
                    found.append(process)
        return found

    def cpu_ms_by_process(self) -> dict[Path, float]:
        """Return the CPU time of the server and of each live child, that of their ended threads included."""
        times = {}
        for process in [self.process, *self.children()]:
            clock = ~int(process.name) << 3 | 2  # what clock_getcpuclockid gives
            with contextlib.suppress(OSError):
                times[process] = time.clock_gettime(clock) * 1000
        return times

    def footprint(self) -> tuple[float, int, int]:
        """Return the server's resident MiB, its number of descriptors and its number of children."""
        resident_pages = int((self.process / "statm").read_text().split()[1])
        return resident_pages / 256, len(os.listdir(self.process / "fd")), len(self.children())


@contextlib.contextmanager
def serving(harness: Harness, *extra_flags: str) -> Iterator[Server]:
    """Run a server with a new state folder. It is killed, so that it does not save its sandboxes."""
    with tempfile.TemporaryDirectory(dir=harness.scratch) as state:
        flags = ["--listen", "127.0.0.1:0", "--state", state, "--max-sandboxes", "2000", *extra_flags]
        with subprocess.Popen([str(harness.mayfly), "serve", *flags], stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout
                if not (line := process.stdout.readline()):
                    raise Failed("mayfly serve did not start")
                yield Server(process.pid, json.loads(line)["url"])
            finally:
                process.kill()
