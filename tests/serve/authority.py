"""Certificates for tests, and a server that speaks TLS with them."""

import http.client
import json
import ssl
import subprocess
from pathlib import Path

from serve.harness import Server

CURVE = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
LOOPBACK = "IP:127.0.0.1,DNS:localhost"


def openssl(*words, stdin=None):
    return subprocess.run(["openssl", *map(str, words)], input=stdin, capture_output=True, check=True).stdout


class Authority:
    """A root, which clients trust, and an intermediate, which servers must send."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.root = self.folder / "root.crt"
        self.sign("root", "root", "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")
        self.sign("middle", "root", "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")

    def sign(self, name, signer, *extensions, days=2, kind=CURVE):
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        asked = ["req", "-new", *kind, "-nodes", "-keyout", key, "-subj", f"/CN={name}"]
        request = openssl(*asked, *(word for each in extensions for word in ("-addext", each)))
        by = ["-CA", self.folder / f"{signer}.crt", "-CAkey", self.folder / f"{signer}.key"]
        flags = ["-req", "-copy_extensions", "copy", "-days", days, "-out", certificate]
        openssl("x509", *flags, *(["-key", key] if name == signer else by), stdin=request)
        return certificate, key

    def issue(self, name, hosts=LOOPBACK, **options):
        """The paths of a chain and of its key."""
        chain, key = self.sign(name, "middle", f"subjectAltName={hosts}", **options)
        chain.write_text(chain.read_text() + (self.folder / "middle.crt").read_text())
        return chain, key

    def trust(self):
        context = ssl.create_default_context(cafile=self.root)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        return context


class SecureServer(Server):
    def __init__(self, command, folder, authority, pair, *flags, **options):
        self.trust = authority.trust()
        super().__init__(command, folder, "--tls-cert", pair[0], "--tls-key", pair[1], *flags, **options)

    def plain_socket(self):
        return super().socket()

    def socket(self, trust=None):
        """Reading from it raises an error at an end that is not TLS's own."""
        wrap = (trust or self.trust).wrap_socket
        return wrap(self.plain_socket(), server_hostname="127.0.0.1", suppress_ragged_eofs=False)

    def send(self, method, path, body=None, headers=()):
        headers = {"X-API-Key": self.key, **dict(headers)}
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = self.socket()
        data = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, path, data, {name: value for name, value in headers.items() if value})
        return connection
