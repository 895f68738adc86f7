"""A sandbox that runs port_site.py, and requests to its ports."""

import contextlib
from pathlib import Path
from urllib.parse import quote

SOURCE = (Path(__file__).parent / "port_site.py").read_text()
UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
UPGRADE += "AAAAAAAAAAAAAAAAAAAAAA==\r\n"


def raw(reply):
    """The path at which the site sends these bytes, and closes."""
    return f"/raw?{quote(reply)}"


def read_all(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


class Site:
    def __init__(self, box):
        self.box, self.server = box, box.server

    @classmethod
    def start(cls, server, **fields):
        box = server.create(**fields)
        box.value(SOURCE)
        return cls(box)

    def host(self, port=8000):
        return f"{port}-{self.box.id}.{self.box.access['domain']}"

    def headers(self, port=8000, by_headers=False):
        names = {"E2b-Sandbox-Id": self.box.id, "E2b-Sandbox-Port": str(port)}
        return {"X-API-Key": None} | (names if by_headers else {"Host": self.host(port)})

    def call(self, path="/", method="GET", body=None, headers=(), **where):
        return self.server.call(method, path, body, self.headers(**where) | dict(headers))

    @contextlib.contextmanager
    def open(self, path):
        connection = self.server.send("GET", path, None, self.headers())
        with contextlib.closing(connection), connection.getresponse() as response:
            yield response

    def head(self, line, more=""):
        return f"{line} HTTP/1.1\r\nHost: {self.host()}\r\n{more}\r\n".encode()

    def exchange(self, sent):
        with self.server.socket() as connection:
            connection.sendall(sent)
            return read_all(connection)

    @contextlib.contextmanager
    def websocket(self):
        with self.server.socket() as connection, connection.makefile("rb") as stream:
            connection.sendall(self.head("GET /socket", UPGRADE))
            assert stream.readline() == b"HTTP/1.1 101 Switching Protocols\r\n"
            assert b"Upgrade: websocket\r\n" in list(iter(stream.readline, b"\r\n"))
            assert stream.read(4) == b"\x81\x02hi"
            yield connection, stream
