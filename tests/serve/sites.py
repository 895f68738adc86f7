"""HTTPS servers on loopback that note what they get, and a `mayfly serve` whose sandboxes may reach them."""

import contextlib
import hashlib
import http.server
import ssl
import threading
from pathlib import Path

from serve.harness import Server


def rules(**headers_of):
    """rules(api={...}) is E2B's `network` with those headers for api.one.test."""
    return {"rules": {f"{name}.one.test": rule(headers) for name, headers in headers_of.items()}}


def rule(headers):
    return [{"transform": {"headers": headers}}]


def serve_with_sites(command, folder, authority, *flags, environment=(), **options):
    """Every name under one.test is 127.0.0.1, and the host trusts the authority."""
    folder.mkdir(exist_ok=True)
    environment = {
        "LD_PRELOAD": str(Path(command).parents[1] / "tests/network/mock_resolver.so"),
        "MOCK_RESOLVER_LOG": str(folder / "resolved"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "SSL_CERT_FILE": str(authority.root),
        "SSL_CERT_DIR": str(folder / "nothing"),
    } | dict(environment)
    flags = ["--allow", "*.one.test", "--allow", "127.0.0.1", "--allow-private", "127.0.0.0/8", *flags]
    return Server(command, folder, *flags, environment=environment, **options)


class Handler(http.server.BaseHTTPRequestHandler):
    """No reply repeats a header."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        assert self.rfile.readline() == b"\r\n", "a trailer came through"
        return b"".join(pieces)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")

    def answer(self):
        self.server.heads.append((self.requestline, self.headers.items()))
        if special := self.server.paths.get(self.path):
            return special(self)
        body = self.read_body()
        self.reply(200, hashlib.sha256(body).hexdigest().encode() if body else b"hello")

    do_GET = do_HEAD = do_POST = do_PUT = do_OPTIONS = do_TRACE = do_CONNECT = answer


class Site(http.server.ThreadingHTTPServer):
    """Without a pair of certificate and key, it speaks plain HTTP."""

    request_queue_size = 256

    def __init__(self, pair=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port, self.paths, self.heads = self.server_address[1], {}, []
        self.context = pair and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if pair:
            self.context.load_cert_chain(*pair)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, peer, address):
        wrap = self.context.wrap_socket if self.context else lambda peer, **_: peer
        with contextlib.suppress(OSError), wrap(peer, server_side=True) as wrapped:
            super().finish_request(wrapped, address)

    def close(self):
        self.shutdown()
        self.server_close()

    def url(self, name="api", path="/"):
        return f"{'https' if self.context else 'http'}://{name}.one.test:{self.port}{path}"

    def got(self, name):
        """The values of a header in each request since the last call."""
        heads, self.heads = self.heads, []
        return [[value for key, value in headers if key.lower() == name.lower()] for _, headers in heads]
