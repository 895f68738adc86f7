"""`mayfly run --allow`, against servers that these tests start on loopback, with a mock for the resolver."""

import contextlib
import hashlib
import http.server
import random
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
from pathlib import Path

import pytest

PRIVATE = ("--allow-private", "127.0.0.0/8")
ATTEMPT = """
import errno, socket
def attempt(host, port):
    try:
        return socket.create_connection((host, port)).recv(99).decode()
    except socket.gaierror:
        return "no-such-name"
    except OSError as error:
        return errno.errorcode[error.errno]
"""
CLIENTS = {
    "urllib": "import urllib.request; get = lambda url: urllib.request.urlopen(url).read().decode()",
    "requests": "import requests; get = lambda url: requests.get(url).text",
    "httpx": "import httpx; get = lambda url: httpx.get(url, follow_redirects=True).text",
}


@pytest.fixture(autouse=True)
def resolved(command, tmp_path, monkeypatch):
    """resolved() gives the names that the host has been asked to resolve."""
    mock, log = Path(command).parents[1] / "tests/network/mock_resolver.so", tmp_path / "resolved"
    assert mock.exists(), "run `make test-programs`"
    log.touch()
    monkeypatch.setenv("LD_PRELOAD", str(mock))
    monkeypatch.setenv("MOCK_RESOLVER_LOG", str(log))
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0", prepend=":")
    return lambda: log.read_text().split()


class Server(socketserver.ThreadingTCPServer):
    """Counts the connections that it gets."""

    daemon_threads = True
    request_queue_size = 256
    connections = 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    @property
    def port(self):
        return self.server_address[1]


@pytest.fixture
def serve():
    """serve(handle) starts a server that calls handle(socket) for each connection."""
    with contextlib.ExitStack() as stack:

        def start(handle=lambda peer: peer.sendall(b"hello"), address=("127.0.0.1", 0)):
            server = stack.enter_context(Server(address, lambda peer, *_: handle(peer)))
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A folder with ca.pem, and server.pem and its key for one.test and localhost."""
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for arguments in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign",
        "-subj /CN=one.test -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=DNS:one.test,DNS:localhost -addext basicConstraints=CA:false",
    ):
        subprocess.run(f"{request} {arguments}".split(), cwd=folder, check=True, capture_output=True)
    return folder


class Pages(http.server.BaseHTTPRequestHandler):
    """/ is a greeting, and /?URL redirects there."""

    def do_GET(self):
        target = self.path.partition("?")[2]
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.send_header("Content-Length", "5")
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("client", CLIENTS)
def test_https_reaches_only_the_listed_server(command, output, serve, certificate, resolved, client):
    image = "python" if client == "urllib" else "data"
    images = subprocess.check_output([command, "image", "list"], text=True)
    if image not in [line.split()[0] for line in images.splitlines()]:
        pytest.skip("the data image is not built")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate / "server.pem", certificate / "server.key")

    def handle(peer):
        with context.wrap_socket(peer, server_side=True) as secure:
            Pages(secure, ("", 0), None)

    listed, unlisted = serve(handle), serve(handle)
    hosts = ["one.test", "localhost"]
    good = [f"https://{host}:{listed.port}/" for host in hosts]
    bad = [f"https://{host}:{unlisted.port}/" for host in [*hosts, "127.0.0.1", "other.one.test"]]
    urls = [*good, f"{good[0]}?{good[1]}", *bad, *(f"{good[0]}?{url}" for url in bad)]
    code = f"""{CLIENTS[client]}
for url in {urls}:
    try:
        print(get(url))
    except Exception as error:
        print("failed")
"""
    flags = ["--image", image, "--file", f"{certificate}/ca.pem", *PRIVATE]
    flags += [f"--env={name}=/home/user/ca.pem" for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")]
    flags += [f"--allow={host}:{listed.port}" for host in hosts]
    assert output(code, *flags).split() == ["hello"] * 3 + ["failed"] * 8
    assert (listed.connections, unlisted.connections) == (8, 0)
    assert set(resolved()) == {"one.test"}


def test_a_name_reaches_loopback_only_with_allow_private(output, serve):
    server = serve()
    code = ATTEMPT + f"print(*(attempt(host, {server.port}) for host in ['one.test', '127.0.0.1']))"
    assert output(code, "--allow", "one.test") == "EACCES ECONNREFUSED\n"
    assert output(code, "--allow", "*") == "EACCES ECONNREFUSED\n"
    assert server.connections == 0
    assert output(code, "--allow", "one.test", *PRIVATE) == "hello ECONNREFUSED\n"
    assert output(code, "--allow", f"127.0.0.1:{server.port}") == "no-such-name hello\n"


def test_only_allowed_names_are_resolved_and_once_each(output, serve, resolved):
    port = serve().port
    hosts = ["A.one.test.", "one.test", "xone.test", "absent.test"]
    code = ATTEMPT + f"print(*(attempt(host, {port}) for host in {hosts}))"
    printed = output(code, "--allow", "*.one.test", "--allow", "absent.test", *PRIVATE)
    assert printed == "hello no-such-name no-such-name EHOSTUNREACH\n"
    assert resolved() == ["a.one.test", "absent.test"]


def test_each_address_of_a_name_is_checked_and_tried(output, serve):
    second = serve(lambda peer: peer.sendall(b"second"))
    code = ATTEMPT + f"print(attempt('both.test', {second.port}))"
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.2", second.port))
        assert output(code, "--allow", "both.test", *PRIVATE) == "second\n"
    first = serve(lambda peer: peer.sendall(b"first"), ("127.0.0.2", second.port))
    assert output(code, "--allow", "both.test", "--allow-private", "127.0.0.1") == "second\n"
    assert first.connections == 0
    assert output(code, "--allow", "both.test", *PRIVATE) == "first\n"


def test_a_stuck_lookup_holds_up_nothing_else(output, serve):
    port = serve().port
    code = f"""{ATTEMPT}
stuck = socket.socket()
stuck.setblocking(False)
print(errno.errorcode[stuck.connect_ex(("stuck.test", {port}))], attempt("one.test", {port}))
"""
    assert output(code, "--allow", "*.test", *PRIVATE) == "EINPROGRESS hello\n"


def test_the_guests_own_listener_comes_first(output, serve):
    server = serve()
    code = f"""if 1:
        import socket
        own = socket.create_server(("127.0.0.1", {server.port}))
        client = socket.create_connection(own.getsockname())
        own.accept()[0].send(b"own")
        print(client.recv(9))
    """
    assert output(code, "--allow", f"127.0.0.1:{server.port}") == "b'own'\n"
    assert server.connections == 0


def echo(peer):
    while data := peer.recv(1 << 16):
        peer.sendall(data)


def test_large_transfers_in_both_directions_at_once(output, serve):
    port, size = serve(echo).port, 24 << 20
    code = f"""if 1:
        import hashlib, random, socket, threading
        data = random.Random(1).randbytes({size})
        peer = socket.create_connection(("127.0.0.1", {port}))
        threading.Thread(target=lambda: (peer.sendall(data), peer.shutdown(socket.SHUT_WR))).start()
        print(hashlib.file_digest(peer.makefile("rb"), "sha256").hexdigest())
    """
    expected = hashlib.sha256(random.Random(1).randbytes(size)).hexdigest()
    assert output(code, "--allow", f"127.0.0.1:{port}").strip() == expected


def test_many_connections_from_asyncio(output, serve):
    port = serve(echo).port
    code = f"""if 1:
        import asyncio
        async def ask(size):
            reader, writer = await asyncio.open_connection(f"n{{size}}.one.test", {port})
            writer.write(bytes(size)), writer.write_eof()
            received = await reader.read()
            writer.close()
            return len(received) == size
        async def main():
            for _ in range(3):
                print(all(await asyncio.gather(*map(ask, range(0, 100000, 1000)))))
        asyncio.run(main())
    """
    assert output(code, "--allow", f"*.one.test:{port}", *PRIVATE) == "True\n" * 3


def test_a_reset_and_a_refusal_are_passed_on(output, serve):
    def reset(peer):
        peer.recv(1)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()

    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        code = f"""{ATTEMPT}
print(attempt("one.test", {refusing.getsockname()[1]}))
peer = socket.create_connection(("one.test", {serve(reset).port}))
peer.send(b"x")
for call in lambda: peer.recv(1), lambda: peer.send(b"x"):
    try:
        call()
    except OSError as error:
        print(errno.errorcode[error.errno])
"""
        assert output(code, "--allow", "one.test", *PRIVATE) == "ECONNREFUSED\nECONNRESET\nEPIPE\n"


def test_run_says_what_was_denied(command, serve):
    port = serve().port
    code = ATTEMPT + f"for _ in range(3): attempt('one.test', {port}), attempt('other.test', {port})"
    done = subprocess.run([command, "run", "--allow", "one.test", "-c", code], capture_output=True, text=True)
    assert [line for line in done.stderr.splitlines() if "denied" in line] == [
        f"mayfly: denied one.test (127.0.0.1) port {port}: "
        "the name's address is private, and not in --allow-private",
        "mayfly: denied other.test: not in the allowlist",
    ]


def test_a_bad_entry_is_wrong_usage(command):
    arguments = [command, "run", "--allow", "https://one.test/", "-c", "pass"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 2 and "'https://one.test/': it is a URL" in done.stderr
