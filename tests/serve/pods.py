"""Nodes that find each other through one DNS name, as a StatefulSet's pods do."""

import http.client
import json
import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from serve.harness import Server
from serve.nodes import Group

NAME = "nodes.test"
MOUNTS = 'for name in hosts nsswitch.conf; do mount --bind "$0/$name" /etc/$name || exit; done; exec "$@"'


class Pod(Server):
    """One of several that share a port, each at its own loopback address."""

    trust = None

    def send(self, method, path, body=None, headers=()):
        connection = http.client.HTTPConnection(NAME, self.port)
        connection.sock = socket.create_connection((urlsplit(self.url).hostname, self.port), timeout=120)
        if self.trust:
            connection.sock = self.trust.wrap_socket(connection.sock, server_hostname=NAME)
        data = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {"X-API-Key": self.key, "Host": urlsplit(self.url).netloc, **dict(headers)}
        connection.request(method, path, data, {name: value for name, value in headers.items() if value})
        return connection


class Pods(Group):
    """Each has its own images. With an authority, they speak TLS."""

    def __init__(self, command, folder, authority=None):
        super().__init__(command, folder)
        self.port, self.authority, self.hosts = self.reserve_port(), authority, folder / "hosts"
        self.flags = ["--peers", f"https://{NAME}" if authority else NAME]
        if authority:
            chain, key = authority.issue("pods", f"DNS:{NAME}")
            self.flags += ["--tls-cert", chain, "--tls-key", key, "--tls-ca", authority.root]
        (folder / "nsswitch.conf").write_text("hosts: files\n")
        self.hosts.touch()
        unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.getuid() else [])]
        self.wrapper = [*unshare, "sh", "-c", MOUNTS, folder]
        if subprocess.run([*self.wrapper, "true"], capture_output=True).returncode:
            self.close()
            pytest.skip("no mount namespace can be made here")

    def publish(self, *numbers):
        """Makes the name stand for 127.0.0.NUMBER, in one write so that it is never seen half done."""
        with open(self.hosts, "r+") as file:
            file.write("".join(f"127.0.0.{number} {NAME}\n" for number in numbers).ljust(200))

    def at(self, number):
        return ["--listen", f"127.0.0.{number}:{self.port}"]

    def add_pod(self, name, number, *flags):
        environment = {"RESOLV_MULTI": "on", "MAYFLY_HOME": str(self.folder / f"home{number}")}
        flags = [*self.at(number), "--node", name, *self.flags, *flags]
        pod = self.add(self.port, *flags, make=Pod, wrapper=self.wrapper, environment=environment)
        pod.trust = self.authority and self.authority.trust()
        return pod
