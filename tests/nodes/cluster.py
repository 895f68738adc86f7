"""Three nodes, each in its own network namespace, behind the nginx of docs/nodes.md.

The calling process must be root. It is moved for good to a namespace that has only loopback, and
reaches nginx through a Unix socket. No namespace has a route out.
"""

import contextlib
import ctypes
import os
import re
import socket
import subprocess
import threading
from pathlib import Path

from serve.authority import Authority
from serve.harness import KEY, eventually

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
DOMAIN = "mayfly.test"
MANUAL = Path(__file__).parents[2] / "docs/nodes.md"


def shell(script, inside=()):
    subprocess.run([*inside, "sh", "-ec", script], check=True)


def isolate():
    if ctypes.CDLL(None).unshare(CLONE_NEWNET | CLONE_NEWNS) != 0:
        raise PermissionError("cannot make network and mount namespaces: this needs root")
    shell("mount --make-rprivate /; ip link set lo up")


def answer_with_loopback(server):
    """A DNS server that gives 127.0.0.1 for any name under DOMAIN, as a wildcard record would."""
    suffix = b"".join(bytes([len(label)]) + label.encode() for label in DOMAIN.split(".")) + b"\0"
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        is_ours = question[:-4].lower().endswith(suffix)
        has_address = is_ours and question[-4:-2] == b"\0\1"
        head = query[:2] + bytes([0x81, 0x80 if is_ours else 0x83, 0, 1, 0, has_address, 0, 0, 0, 0])
        record = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0\1" if has_address else b""
        server.sendto(head + question + record, client)


class Node:
    def __init__(self, cluster, number):
        self.cluster, self.number, self.name = cluster, number, f"mayfly-{number}"
        self.folder = cluster.folder / self.name
        self.folder.mkdir(exist_ok=True)
        pid, self.inside = cluster.make_namespace()
        self.link, self.starts, self.process = f"node{number}", 0, None
        shell(f"ip link add {self.link} master br0 type veth peer eth0 netns {pid}", cluster.inside)
        shell(f"ip link set {self.link} up", cluster.inside)
        shell(f"ip address add 10.0.0.1{number + 1}/16 dev eth0; ip link set eth0 up", self.inside)

    @property
    def address(self):
        """That in DNS, which changes at each start as a pod's does. nginx has another, which stays."""
        return f"10.0.{self.starts}.{self.number + 1}"

    def start(self):
        self.starts += 1
        shell(f"ip address add {self.address}/16 dev eth0", self.inside)
        words = [*self.inside, self.cluster.command, "serve", "--listen", "0.0.0.0:7410", "--api-key", KEY]
        words += ["--node", self.name, "--peers", "nodes.internal", "--domain", DOMAIN, *self.cluster.flags]
        with open(self.folder / "stderr", "ab") as errors:
            environment = os.environ | {"MAYFLY_HOME": str(self.folder / "home")}
            self.process = self.cluster.spawn(words, stdout=subprocess.PIPE, stderr=errors, env=environment)
        self.cluster.publish()
        assert self.process.stdout.readline(), (self.folder / "stderr").read_text()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(300) == 0, (self.folder / "stderr").read_text()
        self.process = None
        self.cluster.publish()
        shell(f"ip address del {self.address}/16 dev eth0", self.inside)

    @contextlib.contextmanager
    def cut_off(self):
        """Its packets are dropped, with no word to either side."""
        shell(f"ip link set {self.link} nomaster", self.cluster.inside)
        try:
            yield
        finally:
            shell(f"ip link set {self.link} master br0", self.cluster.inside)


class Cluster(contextlib.ExitStack):
    """Each node's MAYFLY_HOME is FOLDER/mayfly-N/home, which may be filled beforehand."""

    def __init__(self, command, folder, *flags):
        super().__init__()
        self.command, self.folder, self.flags, self.nodes = command, Path(folder), flags, []

    def spawn(self, words, **options):
        process = self.enter_context(subprocess.Popen(words, **options))
        self.callback(process.terminate)
        return process

    def make_namespace(self):
        script = "ip link set lo up && echo && exec cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = self.spawn(["unshare", "--net", "sh", "-c", script], **pipes)
        assert holder.stdout.readline()
        return holder.pid, ["nsenter", "--net", "--target", str(holder.pid)]

    def publish(self):
        lines = [f"{node.address} nodes.internal\n" for node in self.nodes if node.process]
        with open(self.folder / "hosts", "r+") as hosts:  # in one write, so that it is never seen empty
            hosts.write("".join(["127.0.0.1 localhost\n", *lines]).ljust(200))

    def start_names(self):
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n")
        (self.folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        for name in ("hosts", "resolv.conf"):
            subprocess.run(["mount", "--bind", self.folder / name, f"/etc/{name}"], check=True)
        server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        server.bind(("127.0.0.1", 53))
        threading.Thread(target=answer_with_loopback, args=[server], daemon=True).start()

    def start_nginx(self):
        authority = Authority(self.folder)
        authority.issue("mayfly", f"DNS:*.{DOMAIN}")
        [manual] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        (self.folder / "nginx.conf").write_text(
            "daemon off; user root; pid nginx.pid; events { worker_connections 4096; }\n"
            "http { log_format short '$status $upstream_addr $host $request'; access_log access.log short;\n"
            f"{manual}}}\n"
        )
        self.spawn([*self.inside, "nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "error.log"])
        door = self.folder / "nginx.socket"
        self.spawn(
            [*self.inside, "socat", f"UNIX-LISTEN:{door},fork,backlog=512", "TCP:127.0.0.1:443,nodelay"]
        )
        self.spawn(["socat", "TCP-LISTEN:443,bind=127.0.0.1,fork,backlog=512,nodelay", f"UNIX:{door}"])
        eventually(lambda: door.exists() and (self.folder / "nginx.pid").exists())
        for name in ("E2B_API_URL", "E2B_SANDBOX_URL"):
            os.environ.pop(name, None)
        os.environ.update(E2B_DOMAIN=DOMAIN, E2B_API_KEY=KEY, SSL_CERT_FILE=str(authority.root))

    def __enter__(self):
        isolate()
        try:
            self.start_names()
            _, self.inside = self.make_namespace()
            shell("ip link add br0 type bridge; ip link set dev br0 up", self.inside)
            shell("ip address add 10.0.0.1/16 dev br0", self.inside)
            self.nodes = [Node(self, number) for number in range(3)]
            for node in self.nodes:
                node.start()
            self.start_nginx()
        except BaseException:
            self.close()
            raise
        return self
