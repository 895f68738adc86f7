"""Whether one large call holds up the server's other clients. Another process asks for /health meanwhile."""

import base64
import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ..figure import Figure
from ..harness import Failed, Harness, expect
from ..server import Server, serving

POLL_HEALTH = Path(__file__).parents[1] / "programs" / "poll_health.py"
TARGET_MS = 50
AFTERMATH_S = 0.2  # the server frees a call's memory after it has answered
MIB = 1 << 20
CASES = {
    "upload": "a 200 MiB upload",
    "download": "a 200 MiB download",
    "body": "200 MiB of JSON for `/v1/run`",
    "reply": "a reply of 100 MiB of binary output",
    "pause": "the pause of a 1 GiB sandbox",
}


@contextlib.contextmanager
def _polled(server: Server, slowest_ms: list[float]) -> Iterator[None]:
    command = [sys.executable, str(POLL_HEALTH), f"{server.connection.host}:{server.connection.port}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as poller:
        assert poller.stdout
        poller.stdout.readline()
        yield
        time.sleep(AFTERMATH_S)
        if not (figure := poller.communicate()[0]):
            raise Failed("/health did not answer")
        slowest_ms.append(float(figure))


def _transfer(server: Server, samples: dict[str, list[float]]) -> None:
    content = bytes(range(256)) * (200 * MIB // 256)
    sandbox = server.create()
    with _polled(server, samples["upload"]):
        server.request("POST", "/files?path=large", content, sandbox)
    with _polled(server, samples["download"]):
        returned = server.request("GET", "/files?path=large", None, sandbox)
    expect(returned == content, True, "the downloaded file is the uploaded one")
    server.kill(sandbox)


def _run(server: Server, samples: dict[str, list[float]]) -> None:
    files = {"large": base64.b64encode(bytes(150 * MIB)).decode()}
    body = json.dumps({"code": "import os; print(os.stat('large').st_size)", "files": files}).encode()
    with _polled(server, samples["body"]):
        reply = server.request("POST", "/v1/run", body)
    expect(json.loads(reply)["stdout"], f"{150 * MIB}\n", "a large file")

    code = "import sys\nfor _ in range(100): sys.stdout.buffer.write(b'\\x01\\xff' * (1 << 19))"
    with _polled(server, samples["reply"]):
        reply = server.request("POST", "/v1/run", {"code": code, "max_output": 100 * MIB})
    expect(len(base64.b64decode(json.loads(reply)["stdout_base64"])), 100 * MIB, "a large output")


def _pause(server: Server, samples: dict[str, list[float]]) -> None:
    sandbox = server.create()
    server.execute(sandbox, "kept = b'x' * (1 << 30); print(len(kept))", str(1 << 30))
    with _polled(server, samples["pause"]):
        server.pause(sandbox)
    server.kill(sandbox)


def stalls(harness: Harness) -> Iterator[Figure]:
    """The slowest answer to /health beside a large upload, download, request, reply and pause."""
    samples: dict[str, list[float]] = {key: [] for key in CASES}
    with serving(harness, "--memory", "1200", "--timeout", "120") as server:
        for _ in range(harness.count(3)):
            for measure in (_transfer, _run, _pause):
                measure(server, samples)
    for key, title in CASES.items():
        title = f"Slowest `/health` beside {title}"
        yield Figure(f"health-{key}", title, "ms", [max(samples[key])], target=TARGET_MS)
