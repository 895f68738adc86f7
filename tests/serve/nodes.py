"""Groups of nodes on loopback ports."""

import contextlib
import hashlib
import signal
import socket

from serve.harness import Box, Server, eventually

MISSING = "Mayfly-Missing-Nodes"


def prefix_of(name):
    return hashlib.sha256(name.encode()).hexdigest()[:8] + "0de5"


def through(server, box):
    """The same sandbox, called through another node."""
    return Box(server, box.access)


def states(server):
    """Each node's name, and why it is down, or None."""
    return {node["name"]: node["error"] for node in server.call("GET", "/v1/nodes").json["nodes"]}


def assert_unavailable(reply, words="is unavailable"):
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1"), reply.body
    assert words in reply.body.decode()
    assert b"not found" not in reply.body


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


class Group(contextlib.ExitStack):
    """Starts nodes, and ends them. Ports are chosen first, since each node must be told the others'."""

    def __init__(self, command, folder):
        super().__init__()
        self.command, self.folder, self.servers = command, folder, []

    def reserve_port(self):
        """While this socket is bound, only a server that asks for its port can get it."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def add(self, port, *flags, make=Server, **options):
        folder = self.folder / f"node{len(self.servers)}"
        server = make(self.command, folder, "--listen", f"127.0.0.1:{port}", *flags, **options)
        self.servers.append(server)
        self.callback(self.end, server)
        return server

    def start(self, names, *flags, scheme="http", **options):
        ports = {name: self.reserve_port() for name in names}
        peers = [f"{name}={scheme}://127.0.0.1:{port}" for name, port in ports.items()]
        started = [
            self.add(ports[name], "--node", name, "--peers", *peers, *flags, **options) for name in names
        ]
        self.await_all(*started)
        return started

    @staticmethod
    def await_all(*servers):
        for server in servers:
            eventually(lambda server=server: list(states(server).values()) == [None] * len(servers))

    @staticmethod
    def end(server):
        if server.process.returncode is None:
            assert server.stop() == 0, server.stderr
