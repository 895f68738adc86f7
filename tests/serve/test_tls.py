"""HTTPS, to other people's clients and to ones that misbehave."""

import contextlib
import functools
import hashlib
import json
import os
import random
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from serve.authority import LOOPBACK, Authority, SecureServer, openssl
from serve.harness import eventually
from serve.nodes import Group, states, through
from serve.ports import UPGRADE, Site, raw, read_all

DOMAIN = "boxes.localhost"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def pair(authority):
    return authority.issue("first", f"{LOOPBACK},DNS:*.{DOMAIN}")


@pytest.fixture(scope="module")
def secure(command, authority, pair, tmp_path_factory):
    """Its system's settings would allow every version and cipher. One client never ends its handshake."""
    folder = tmp_path_factory.mktemp("secure")
    lax = "openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\n"
    (folder / "lax.cnf").write_text(lax + "MinProtocol=TLSv1\nCipherString=ALL:@SECLEVEL=0\n")
    environment = {"OPENSSL_CONF": str(folder / "lax.cnf"), "MAYFLY_HOME": str(folder / "home")}
    started = SecureServer(command, folder, authority, pair, environment=environment)
    with started.plain_socket() as started.stalled:
        started.stalled.sendall(b"\x16\x03\x01\x02\x00\x01")
        yield started
    started.close()


@pytest.fixture(scope="module")
def site(secure):
    return Site.start(secure)


class Tunnel:
    """A TLS client whose bytes a test can hold back or damage, and which can close one direction."""

    def __init__(self, server):
        self.socket, self.received, self.to_send = server.plain_socket(), ssl.MemoryBIO(), ssl.MemoryBIO()
        self.session = server.trust.wrap_bio(self.received, self.to_send, server_hostname="localhost")
        self.complete(self.session.do_handshake)
        self.socket.sendall(self.to_send.read())

    def complete(self, action):
        while True:
            try:
                return action()
            except ssl.SSLWantReadError:
                if self.to_send.pending:
                    self.socket.sendall(self.to_send.read())
                data = self.socket.recv(1 << 16)
                self.received.write(data) if data else self.received.write_eof()

    def seal(self, data, *, last=False):
        self.session.write(data)
        if last:
            with contextlib.suppress(ssl.SSLWantReadError):
                self.session.unwrap()
        return self.to_send.read()

    def read(self, until=None):
        data = b""
        with contextlib.suppress(ssl.SSLZeroReturnError):
            while not (until and until in data) and (piece := self.complete(self.session.read)):
                data += piece
        return data


@pytest.fixture
def tunnel(secure):
    opened = Tunnel(secure)
    with opened.socket:
        yield opened


def test_openssl_is_loaded_only_for_tls(secure, server):
    assert secure.url == f"https://127.0.0.1:{secure.port}"
    for each, has_it in ((secure, True), (server, False)):
        assert ("libssl" in Path(f"/proc/{each.process.pid}/maps").read_text()) == has_it


def test_curl(secure, authority):
    words = ["curl", "-sS", f"{secure.url}/v1/run?key={secure.key}", "-d", '{"code": "print(6 * 7)"}']
    assert json.loads(subprocess.check_output([*words, "--cacert", authority.root]))["stdout"] == "42\n"


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        ("-tls1_3", None),
        ("-tls1_2", None),
        ("-tls1_1 -cipher ALL:@SECLEVEL=0", b"alert protocol version"),
        ("-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", b"alert handshake failure"),
    ],
)
def test_versions_and_ciphers(secure, authority, flags, refusal):
    words = ["openssl", "s_client", "-quiet", "-verify_return_error", "-CAfile", authority.root]
    words += ["-connect", f"127.0.0.1:{secure.port}", *flags.split()]
    done = subprocess.run(words, input=b"GET /health HTTP/1.0\r\n\r\n", capture_output=True)
    if refusal:
        assert refusal in done.stderr
    else:
        assert (done.returncode, done.stdout[:12]) == (0, b"HTTP/1.0 200"), done.stderr


def test_plain_http_is_told_why_and_not_served(secure):
    with secure.plain_socket() as connection:
        connection.sendall(HEALTH * 2)
        reply = read_all(connection)
    assert reply.startswith(b"HTTP/1.1 400 ")
    assert b"use https://" in reply
    assert reply.count(b"HTTP/1.1 ") == 1


def test_noise_ends_only_its_own_connection(secure):
    generator = random.Random(1)
    for start in (b"\x16\x03\x01\x00\x40", b"\x17\x03\x03\x00\x40", b"\x00", b"\x80") * 10:
        with secure.plain_socket() as connection, contextlib.suppress(ConnectionResetError):
            connection.sendall(start + generator.randbytes(200))
            connection.shutdown(socket.SHUT_WR)
            assert b"HTTP" not in read_all(connection)
    assert secure.call("GET", "/health").status == 200


def test_records_that_come_a_byte_at_a_time_or_many_at_once(tunnel):
    tunnel.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in tunnel.seal(HEALTH):
        tunnel.socket.sendall(bytes([byte]))
    tunnel.socket.sendall(b"".join(tunnel.seal(HEALTH) for _ in range(2000)))
    tunnel.socket.sendall(tunnel.seal(b"GET /health HTTP/1.0\r\n\r\n"))
    assert tunnel.read().count(b" 200 OK") == 2002


def test_a_damaged_record_is_not_read(tunnel):
    sealed = bytearray(tunnel.seal(HEALTH))
    sealed[20] ^= 1
    tunnel.socket.sendall(sealed)
    with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
        tunnel.read()


def test_big_bodies_in_both_directions(site):
    data = random.Random(2).randbytes(20 << 20)
    upload = {"Content-Type": "application/octet-stream"}
    assert site.box.call("POST", "/files?path=/tmp/big", data, upload).status == 200
    assert site.box.call("GET", "/files?path=/tmp/big").body == data
    assert site.call("/", "POST", data).json["sha256"] == hashlib.sha256(data).hexdigest()


def test_a_slow_reader_sets_the_pace_and_loses_nothing(site):
    with site.open("/blocks?800") as response:
        seen = []
        eventually(lambda: seen.append(site.box.value("progress['sent']")) or seen[-9:] == seen[-1:] * 9)
        assert int(seen[-1]) < 800 << 16
        assert response.read() == bytes(range(256)) * 256 * 800


def test_events_come_as_they_are_sent(site):
    with site.open("/events") as response:
        assert response.readline() == b"data: first\n"
        site.box.value("events.put('second'); events.put(None)")
        assert response.read() == b"\ndata: second\n\n"


def test_a_websocket_whose_client_closes_its_half(site, tunnel):
    tunnel.socket.sendall(tunnel.seal(site.head("GET /socket", UPGRADE)))
    tunnel.read(until=b"\x81\x02hi")
    tunnel.socket.sendall(tunnel.seal(b"last words", last=True))
    assert tunnel.read() == b"last words"


def test_a_websocket_that_is_cut_does_not_end_cleanly(site, tunnel):
    tunnel.socket.sendall(tunnel.seal(site.head("GET /socket", UPGRADE)))
    tunnel.read(until=b"\x81\x02hi")
    tunnel.socket.shutdown(socket.SHUT_WR)
    with pytest.raises(ssl.SSLError, match="EOF"):
        tunnel.read()


def test_a_reply_that_is_cut_does_not_end_cleanly(site):
    def ask(reply):
        return site.exchange(f"GET {raw(reply)} HTTP/1.0\r\nHost: {site.host()}\r\n\r\n".encode())

    head = "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert ask(head + "2\r\nab\r\n0\r\n\r\n").endswith(b"\r\n\r\nab")
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        ask(head + "2\r\nab\r\n")


def test_the_guest_learns_the_scheme(site):
    assert ["X-Forwarded-Proto", "https"] in site.call().json["headers"]


CLIENTS = """
import mayfly, subprocess, sys, urllib.request
from e2b import Template
from e2b_code_interpreter import Sandbox

Template.build(Template(file_context_path=".").from_image("python").copy("note", "/home/user/"), "noted")
sandbox = Sandbox.create("noted")
print(sandbox.files.read("note"), sandbox.run_code("6 * 7").text, sandbox.commands.run("echo ran").stdout)
sandbox.commands.run("python3 -m http.server 8000", background=True)
for url in (f"https://{sandbox.get_host(8000)}/note", sandbox.download_url("note")):
    subprocess.run(["curl", "-fsS", "--retry", "9", "-w", " ", url], check=True)
subprocess.run([sys.argv[1], "sandbox", "shell", sandbox.sandbox_id], input=b"echo shell", check=True)
print(mayfly.run("print('ours')").stdout)
"""


def test_clients_need_only_a_domain_with_a_wildcard_certificate(command, authority, pair, tmp_path):
    """E2B's client is given no URL, so it makes its own from the domain, as it does for E2B's hosts."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    flags = ["--listen", f"127.0.0.1:{port}", "--domain", f"{DOMAIN}:{port}"]
    home = {"MAYFLY_HOME": str(tmp_path / "home")}
    (tmp_path / "note").write_text("uploaded")
    server = SecureServer(command, tmp_path / "server", authority, pair, *flags, environment=home)
    with contextlib.closing(server):
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).parents[2] / "sdk")}
        environment |= dict.fromkeys(["SSL_CERT_FILE", "CURL_CA_BUNDLE"], str(authority.root))
        environment |= dict.fromkeys(["E2B_API_KEY", "MAYFLY_API_KEY"], server.key)
        environment |= {"E2B_DOMAIN": f"{DOMAIN}:{port}", "MAYFLY_URL": server.url}
        words = [sys.executable, "-u", "-c", CLIENTS, command]
        done = subprocess.run(words, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["uploaded", "42", "ran", "uploaded", "uploaded", "shell", "ours"], (
        done.stderr
    )


def name_on_certificate(server):
    with server.socket() as connection:
        return connection.getpeercert()["subject"][0][0][1]


def test_renewal(command, authority, pair, tmp_path):
    """The files are swapped as Kubernetes swaps those of a Secret."""

    def mount(name, chain, key):
        (tmp_path / name).mkdir()
        (tmp_path / name / "chain").write_bytes(chain.read_bytes())
        (tmp_path / name / "key").write_bytes(key.read_bytes())
        (tmp_path / "next").symlink_to(name)
        (tmp_path / "next").replace(tmp_path / "data")

    second = authority.issue("second")
    mount("1", *pair)
    server = SecureServer(command, tmp_path, authority, (tmp_path / "data/chain", tmp_path / "data/key"))
    with contextlib.closing(server), server.socket() as old:
        mount("2", second[0], pair[1])
        eventually(lambda: "does not belong" in server.stderr)
        assert name_on_certificate(server) == "first"

        server.process.send_signal(signal.SIGHUP)  # nothing has changed, so only this reads them again
        eventually(lambda: server.stderr.count("stays in use") == 2)

        mount("3", *second)
        eventually(lambda: name_on_certificate(server) == "second")
        old.sendall(HEALTH)
        assert old.recv(12) == b"HTTP/1.1 200"


def test_files_as_people_save_them(command, authority, tmp_path):
    chain, key = authority.issue("saved", kind=("-newkey", "rsa:2048"))
    both = b"\xef\xbb\xbf" + chain.read_bytes() + b"\nBag Attributes\n" + key.read_bytes().strip()
    (tmp_path / "both").write_bytes(both.replace(b"\n", b"\r\n"))
    with contextlib.closing(SecureServer(command, tmp_path, authority, [tmp_path / "both"] * 2)) as server:
        assert name_on_certificate(server) == "saved"


def test_bad_files_stop_the_start(command, authority, pair, tmp_path):
    chain, key = pair
    (tmp_path / "locked").write_bytes(openssl("pkey", "-in", key, "-aes128", "-passout", "pass:word"))
    (tmp_path / "short").write_bytes(chain.read_bytes()[:-100])
    (tmp_path / "der").write_bytes(openssl("x509", "-in", chain, "-outform", "der"))
    (tmp_path / "other kind").write_bytes(openssl("genpkey", "-algorithm", "ed25519"))
    for flags, cause in [
        ({"cert": chain}, "go together"),
        ({"key": key}, "go together"),
        ({"cert": chain, "key": "absent"}, "a TLS key from absent: No such file"),
        ({"cert": chain, "key": "locked"}, "locked is encrypted"),
        ({"cert": chain, "key": authority.folder / "root.key"}, "does not belong"),
        ({"cert": chain, "key": "other kind"}, "does not belong"),
        ({"cert": key, "key": chain}, "cannot read a TLS key in PEM form"),
        ({"cert": "short", "key": key}, "cannot read TLS certificates in PEM form from short"),
        ({"cert": "der", "key": key}, "cannot read TLS certificates in PEM form from der"),
        (dict(zip(["cert", "key"], authority.issue("old", days=-1), strict=True)), "has expired"),
        ({"ca": key}, "cannot read TLS authorities"),
    ]:
        words = [command, "serve", "--no-state", "--listen", "127.0.0.1:0", "--exit-with-stdin"]
        words += [f"--tls-{name}={path}" for name, path in flags.items()]
        done = subprocess.run(words, cwd=tmp_path, input="", capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, ""), flags
        assert cause in done.stderr


@pytest.fixture
def start_nodes(command, authority, tmp_path):
    """start_nodes(*pairs) starts a node with each, and names them a, b and so on."""

    def start(*pairs):
        ports = dict(zip("abc", (group.reserve_port() for _ in pairs), strict=False))
        peers = [f"{name}=https://localhost:{port}" for name, port in ports.items()]
        flags = ["--tls-ca", authority.root, "--peers", *peers]
        return [
            group.add(port, "--node", name, *flags, make=functools.partial(make, pair))
            for (name, port), pair in zip(ports.items(), pairs, strict=True)
        ]

    def make(pair, command, folder, *flags):
        return SecureServer(command, folder, authority, pair, *flags)

    with Group(command, tmp_path) as group:
        yield start


def test_a_node_needs_a_certificate_for_its_own_name(start_nodes, authority, pair, tmp_path):
    stranger = Authority(tmp_path / "stranger").issue("c")
    near, *_ = start_nodes(pair, authority.issue("b", "IP:127.0.0.1,DNS:other.localhost"), stranger)
    eventually(lambda: "hostname mismatch" in states(near)["b"])
    eventually(lambda: "unable to get local issuer" in states(near)["c"])


def test_a_websocket_that_is_cut_between_nodes_does_not_end_cleanly(start_nodes, pair):
    near, far = start_nodes(pair, pair)
    Group.await_all(near, far)
    site = Site(through(near, Site.start(far).box))
    with site.websocket() as (connection, stream):
        connection.sendall(b"echo")
        assert stream.read(4) == b"echo"
        far.stop(signal.SIGKILL)
        with pytest.raises((ssl.SSLError, ConnectionResetError)):
            stream.read()


def test_a_handshake_that_stalls_is_dropped(secure):
    """It has been open beside the tests above."""
    assert secure.stalled.recv(1) == b""
