"""A `mayfly serve` of the tests' own, on a free loopback port, and plain HTTP calls to it."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from processes import children
from processes import eventually as eventually
from processes import is_alive as is_alive

KEY = "e2b_0123456789abcdef0123456789abcdef01234567"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, command, folder, *flags, key=KEY, environment=(), wrapper=()):
        self.command, self.folder, self.key = command, Path(folder), key
        self.flags, self.environment, self.wrapper = list(map(str, flags)), dict(environment), list(wrapper)
        self.state = self.folder / "state"
        self.saved = self.state / "sandboxes"
        self.port = 0
        self.start()

    def start(self):
        """Start, or start again at the same address with the same state."""
        environment = {name: value for name, value in os.environ.items() if name != "MAYFLY_API_KEY"}
        environment |= self.environment | ({"MAYFLY_API_KEY": self.key} if self.key else {})
        self.folder.mkdir(exist_ok=True)
        arguments = [self.command, "serve", "--listen", f"127.0.0.1:{self.port}"]
        arguments += [] if "--no-state" in self.flags else ["--state", self.state]
        arguments += ["--exit-with-stdin", "--audit-log", self.folder / "audit", *self.flags]
        with open(self.folder / "stderr", "ab") as errors:
            self.process = subprocess.Popen(
                self.wrapper + arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
            )
        line = self.process.stdout.readline()
        assert line, self.stderr
        self.url = json.loads(line)["url"]
        self.port = urlsplit(self.url).port

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()

    def wait(self):
        try:
            return self.process.wait(120)
        finally:
            self.process.kill()
            self.process.stdin.close()
            self.process.stdout.close()

    def close(self):
        """End a server that is still running, which it must do cleanly."""
        if self.process.returncode is None:
            self.kill_all()
            assert self.stop() == 0, self.stderr

    def kill_all(self):
        for sandbox in self.call("GET", "/v2/sandboxes?limit=10000").json:
            self.call("DELETE", f"/sandboxes/{sandbox['sandboxID']}")

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def audit(self, **wanted):
        lines = map(json.loads, (self.folder / "audit").read_text().split("\n")[:-1])
        return [line for line in lines if wanted.items() <= line.items()]

    def metric(self, name):
        lines = self.call("GET", "/metrics").body.decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"mayfly_{name}"))

    def children(self):
        """The processes that this server has started."""
        return set(children(self.process.pid))

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=120)

    def send(self, method, path, body=None, headers=()):
        """Send a request on a new connection, and return that. A header of None is left out."""
        headers = {"X-API-Key": self.key, **dict(headers)}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, data, {name: value for name, value in headers.items() if value})
        return connection

    def call(self, method, path, body=None, headers=()):
        with contextlib.closing(self.send(method, path, body, headers)) as connection:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def run(self, code, **fields):
        reply = self.call("POST", "/v1/run", {"code": code, **fields})
        assert reply.status == 200, reply.body
        return reply.json

    def create(self, **fields):
        reply = self.call("POST", "/sandboxes", {"templateID": "base", **fields})
        assert reply.status == 201, reply.body
        return Box(self, reply.json)


class Box:
    """A sandbox, without E2B's client and its retries."""

    def __init__(self, server, access):
        self.server, self.access, self.id = server, access, access["sandboxID"]
        self.headers = {
            "E2b-Sandbox-Id": self.id,
            "X-Access-Token": access["envdAccessToken"],
            "X-API-Key": None,
        }

    def control(self, action, body=None, method="POST"):
        return self.server.call(method, f"/sandboxes/{self.id}/{action}", body)

    def info(self):
        return self.server.call("GET", f"/sandboxes/{self.id}")

    def kill(self):
        return self.server.call("DELETE", f"/sandboxes/{self.id}")

    def call(self, method, path, body=None, headers=()):
        return self.server.call(method, path, body, self.headers | dict(headers))

    def execute(self, code, **fields):
        """The lines of a cell's answer, by type; the last of each."""
        reply = self.call("POST", "/execute", {"code": code, **fields})
        assert reply.status == 200, reply.body
        return {line["type"]: line for line in map(json.loads, reply.body.splitlines())}

    def value(self, code):
        lines = self.execute(code)
        assert "error" not in lines, lines
        return lines.get("result", {}).get("text")

    def begin(self, code, **fields):
        """Start a cell that prints, and return its connection and response once it has."""
        connection = self.server.send("POST", "/execute", {"code": code, **fields}, self.headers)
        response = connection.getresponse()
        while json.loads(response.readline())["type"] != "stdout":
            pass
        return connection, response
