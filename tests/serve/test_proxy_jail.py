"""The proxy's jail, with the test in the server's place."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

GETPID = 39
FORBIDDEN = {
    "open": 2,
    "executable mmap": 9,
    "mprotect": 10,
    "ioctl": 16,
    "socket": 41,
    "connect": 42,
    "sendto": 44,
    "recvmsg from elsewhere": 47,
    "clone": 56,
    "execve": 59,
    "ptrace": 101,
    "openat": 257,
    "process_vm_readv": 310,
    "io_uring_setup": 425,
}


@pytest.fixture
def start(command):
    """start(flag..., variable=...) gives a proxy that says it is jailed."""
    program = Path(command).parents[1] / "libexec/mayfly/mayfly-proxy"
    authority, kept = subprocess.check_output([program, "authority"]), []

    def start_one(*flags, **variables):
        pairs = [socket.socketpair(type=socket.SOCK_SEQPACKET) for _ in range(2)]
        pairs[1][0].send(authority)
        environment = {"SSL_CERT_FILE": "/dev/null", "SSL_CERT_DIR": "/dev/null"} | variables
        words = ["sh", "-c", 'exec "$@" 3<&0 4<&1', "sh", "env", *map("=".join, environment.items())]
        process = subprocess.Popen([*words, program, "serve", *flags], stdin=pairs[0][1], stdout=pairs[1][1])
        kept.append((process, [ours for ours, _ in pairs]))
        for _, theirs in pairs:
            theirs.close()
        assert pairs[1][0].recv(999) == b"\0"
        return process

    yield start_one
    for process, sockets in kept:
        for each in sockets:
            each.close()
        process.wait(60)  # it ends with its server


def test_any_other_system_call_kills_it(start, command):
    preloaded = str(Path(command).parents[1] / "tests/serve/escape.so")
    assert start(LD_PRELOAD=preloaded, ESCAPE=str(GETPID)).wait(60) == 0
    ends = {name: start(LD_PRELOAD=preloaded, ESCAPE=str(call)).wait(60) for name, call in FORBIDDEN.items()}
    assert ends == dict.fromkeys(FORBIDDEN, -signal.SIGSYS)


@pytest.mark.skipif(os.getuid() != 0, reason="only root may look into a jailed process")
def test_it_has_no_rights_and_with_namespaces_no_files_or_network(start):
    folder = Path(f"/proc/{start('--namespaces').pid}")
    status = dict(line.split(":\t") for line in (folder / "status").read_text().splitlines() if ":\t" in line)
    assert (status["Uid"].split(), int(status["CapEff"], 16), status["NoNewPrivs"]) == (["65534"] * 4, 0, "1")
    assert sorted(os.listdir(folder / "fd")) == ["3", "4"] and os.listdir(folder / "root") == []
    assert (folder / "ns/net").readlink() != Path("/proc/self/ns/net").readlink()
