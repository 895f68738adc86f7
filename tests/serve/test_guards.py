"""Keys, tokens, the stated limits, and clients that are slow or have left."""

import contextlib
import http.client
import json
import os
import select
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest
from serve.harness import KEY, eventually

SLEEP = {"code": "import time; time.sleep(1000)", "wall_timeout": 2000}


def head(path="/v1/run", key=KEY, **headers):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"X-API-Key: {key}"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def test_the_key(server):
    def status(path="/v1/run", **headers):
        return server.call("POST", path, {"code": ""}, {"X-API-Key": None, **headers}).status

    assert status(Authorization=f"Bearer {KEY}") == status(f"/v1/run?key={KEY}") == 200
    for wrong in (KEY[:-1], KEY + "0", KEY.upper()):
        assert status(Authorization=f"Bearer {wrong}") == status(f"/v1/run?key={wrong}") == 401
    assert {status(path) for path in ("/v1/run", "/run_code", "/mcp", "/sandboxes", "/v1/grade")} == {401}


def test_a_key_given_as_a_flag_is_hidden(serve):
    server = serve("--api-key", "plain-secret", key=None)
    assert server.call("GET", "/metrics").status == 401
    server.key = "plain-secret"
    assert server.run("import os; print(os.environ)")["stdout"].count("plain-secret") == 0
    assert b"plain-secret" not in Path(f"/proc/{server.process.pid}/cmdline").read_bytes()


def test_a_token_opens_only_its_own_sandbox(server):
    mine, other = server.create(), server.create()
    assert (
        len(
            {
                mine.id,
                other.id,
                *(
                    box.access[name]
                    for box in (mine, other)
                    for name in ("envdAccessToken", "trafficAccessToken")
                ),
            }
        )
        == 6
    )
    for method, path in [
        ("POST", "/execute"),
        ("GET", "/contexts"),
        ("GET", "/files?path=/etc/passwd"),
        ("POST", "/process.Process/List"),
        ("GET", "/health"),
    ]:
        for token in (mine.access["envdAccessToken"], mine.access["trafficAccessToken"], KEY, None):
            headers = {"X-Access-Token": token, "E2B-Traffic-Access-Token": token}
            assert other.call(method, path, None, headers).status == 401
    assert mine.call("DELETE", f"/sandboxes/{mine.id}").status == 401


def test_without_a_key_only_loopback_is_served(serve):
    server = serve(key=None)

    def status(**headers):
        return server.call("POST", "/v1/run", {"code": ""}, headers).status

    assert status() == status(Host=f"localhost:{server.port}") == status(Origin=server.url) == 200
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "[::1"):
        assert status(Host=host) == 403
    for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403


def test_refusals_to_start(command, server, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "MAYFLY_API_KEY"}
    for flags, words in [
        (["--listen", "0.0.0.0:0"], "a key is needed"),
        (["--listen", "7410"], "HOST:PORT"),
        (["--listen", f"127.0.0.1:{server.port}"], "in use"),
        (["--state", server.state], "another server is using it"),
        (["--audit-log", tmp_path / "no/such"], "audit log"),
        (["--api-key", ""], "the key is empty"),
        *((["--api-key", key], "no header can carry") for key in ("key\n", "key\r", " key", "key ", "a\nb")),
        *(
            ([flag, "one", flag, "two"], f"{flag} may be given only once")
            for flag in ("--keys", "--tls-cert", "--tls-key", "--tls-ca")
        ),
        (["--memory", "512", "--max-memory", "64"], "--max-memory"),
    ]:
        arguments = [
            command,
            "serve",
            "--exit-with-stdin",
            "--listen",
            "127.0.0.1:0",
            "--state",
            tmp_path,
            *flags,
        ]
        done = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment
        )
        assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/v1/run", b"{", 400, "JSON"),
        ("POST", "/v1/run", b"[]", 400, "JSON object"),
        ("POST", "/v1/run", b"", 400, '"code" must be given'),
        ("POST", "/v1/run", b'{"code":"","metadata":' + b"[" * 9999 + b"]" * 9999 + b"}", 400, "512"),
        ("POST", "/v1/run", {"code": "", "metadata": {"a": "x" * 70000}}, 400, "65536"),
        ("POST", "/v1/run", {"code": "", "trace_id": "a\r\nX: y"}, 400, "trace_id"),
        ("POST", "/v1/run", {"code": "", "args": ["a\0b"]}, 400, "NUL"),
        ("POST", "/v1/run?key=%00", {}, 400, "malformed"),
        ("GET", "/v1/run", None, 405, "does not take GET"),
        ("GET", "/v1/nothing", None, 404, "no route"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests(server, method, path, body, status, words):
    reply = server.call(method, path, body)
    assert reply.status == status and words in reply.json["error"]["message"]


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (head(Content_Length=(256 << 20) + 1), 413),
        (head(key="wrong", Content_Length=1 << 20), 401),
        (head(key="wrong", Transfer_Encoding="chunked") + b"100000\r\n" + b"x" * 100000, 401),
        (head(Padding="x" * 70000), 431),
    ],
    ids=["body", "key", "key-chunked", "headers"],
)
def test_a_large_request_is_refused_before_it_has_come(server, start, status):
    with server.socket() as connection:
        connection.sendall(start)
        got, body = answer(connection)
        assert got == status and body["error"]["message"]


def test_chunked_bodies_keep_alive_and_pipelining(server):
    def request(number):
        body = json.dumps({"code": f"print({number})#" + "x" * 100000 * (number % 2)}).encode()
        pieces = [body[start : start + 5000] for start in range(0, len(body), 5000)] + [b""]
        return head(Transfer_Encoding="chunked") + b"".join(
            b"%x\r\n%s\r\n" % (len(each), each) for each in pieces
        )

    with server.socket() as connection, connection.makefile("rb") as replies:
        connection.sendall(b"".join(map(request, range(4))))
        for number in range(4):
            assert replies.readline().split()[1] == b"200"
            length = int(http.client.parse_headers(replies)["Content-Length"])
            assert json.loads(replies.read(length))["stdout"] == f"{number}\n"


def test_slow_clients_are_dropped(server):
    with server.socket() as silent, server.socket() as dribbling:
        dribbling.sendall(head(Content_Length=10000))
        deadline = time.monotonic() + 90
        while not select.select([dribbling], [], [], 0.5)[0]:
            assert time.monotonic() < deadline
            dribbling.sendall(b" ")
        assert answer(dribbling)[0] == 408
        assert silent.recv(1) == b""


@pytest.mark.parametrize("reset", [False, True])
@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_vanished_client_ends_its_run(server, accept, reset):
    trace = f"gone-{accept}-{reset}"
    code = "import time\nwhile True: print(1); time.sleep(0.01)"
    connection = server.send("POST", "/v1/run", SLEEP | {"code": code, "trace_id": trace}, {"Accept": accept})
    eventually(lambda: server.metric("calls_running") == 1)
    if reset:
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
    eventually(lambda: server.audit(trace_id=trace, status="cancelled"))
    assert server.metric("calls_running") == 0


def test_a_vanished_client_ends_its_grading(server):
    samples = [{"code": "import time", "test": "time.sleep(0.5)"}] * 10000
    with contextlib.closing(server.send("POST", "/v1/grade", {"samples": samples, "trace_id": "gone-grade"})):
        eventually(lambda: server.metric("calls_running") == 1)
    eventually(lambda: server.audit(trace_id="gone-grade", status="cancelled"))


def test_the_queue(serve):
    server = serve("-j", 1, "--max-queue", 1)
    running = server.send("POST", "/v1/run", SLEEP)
    eventually(lambda: server.metric("calls_running") == 1)
    waiting = server.send("POST", "/v1/run", {"code": "print('my turn')"})
    eventually(lambda: server.metric("calls_queued") == 1)

    refusal = server.call("POST", "/v1/run", {"code": ""})
    assert (refusal.status, refusal.json["error"]["code"]) == (503, "overloaded")
    assert server.call("POST", "/run_code", {"code": "", "language": "python"}).status == 504
    assert server.metric('executions_total{kind="run",status="overloaded"}') == 2
    running.close()
    with contextlib.closing(waiting):
        assert json.load(waiting.getresponse())["stdout"] == "my turn\n"
