"""Large bodies and replies: they come through whole, threads do the work, and their sum is limited."""

import base64
import contextlib
import gzip
import hashlib
import http.client
import json
import random
import select
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from serve.harness import KEY, eventually

MIB = 1 << 20
SIZE = 8 * MIB
BINARY = b"\x01\xff" * (SIZE // 2)
WRITE_BINARY = f"import sys; sys.stdout.buffer.write(b'\\x01\\xff' * {SIZE // 2})"


def cpu_s(server):
    """The CPU time of the event loop's thread, and of the whole server."""
    pid = server.process.pid
    loop_ns = int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0])
    return loop_ns / 1e9, time.clock_gettime(~pid << 3 | 2)


def tool(server, name, **arguments):
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    return server.call("POST", "/mcp", message).json["result"]["content"][0]["text"]


def run_output(server, box):
    assert server.run(f"print('\\x01' * {SIZE})")["stdout"] == "\x01" * SIZE + "\n"


def run_events(server, box):
    reply = server.call("POST", "/v1/run", {"code": WRITE_BINARY}, {"Accept": "text/event-stream"})
    *pieces, result = (json.loads(line[6:]) for line in reply.body.splitlines() if line.startswith(b"data: "))
    assert (
        b"".join(base64.b64decode(each.get("base64", "")) or each["text"].encode() for each in pieces)
        == BINARY
    )
    assert result["status"] == "ok"


def run_files(server, box):
    files = {"large": base64.b64encode(BINARY).decode()}
    assert server.run("", files=files, fetch_files=["large"])["files"] == files


def fusion(server, box):
    files = {"large": base64.b64encode(BINARY).decode()}
    body = {"code": "cat large", "language": "bash", "files": files, "run_timeout": 60}
    assert server.call("POST", "/run_code", body).json["run_result"]["stdout"] == "\x01\ufffd" * (SIZE // 2)


def batch(server, box):
    row = {"code": "x = 1", "test": "assert x == 1", "notes": ["\x01"] * (SIZE // 8)}
    (result,) = server.call("POST", "/v1/grade", {"samples": [row]}).json["results"]
    assert (result["verdict"], result["notes"]) == ("passed", row["notes"])


def cell_result(server, box):
    assert box.value(f"'é' * {SIZE // 4}") == "é" * (SIZE // 4)


def cell_exception(server, box):
    assert box.execute(f"raise ValueError('\\x01' * {SIZE // 2})")["error"]["value"] == "\x01" * (SIZE // 2)


def cell_code(server, box):
    code = "#" + "é" * (SIZE // 2) + "\n6 * 7"
    assert box.value(code) == "42"
    assert server.audit(code_sha256=hashlib.sha256(code.encode()).hexdigest())


def gzip_upload(server, box):
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="large"\r\n\r\n%s\r\n--b--' % (
        BINARY * 4
    )
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Encoding": "gzip"}
    assert box.call("POST", "/files", gzip.compress(form, 1), headers).status == 200
    assert box.value("open('large', 'rb').read() == b'\\x01\\xff' * (16 << 20)") == "True"


def mcp_files(server, box):
    content = base64.b64encode(BINARY).decode()
    assert str(SIZE) in tool(
        server, "write_file", sandbox_id=box.id, path="a", content=content, encoding="base64"
    )
    assert "not text" in tool(server, "read_file", sandbox_id=box.id, path="a")


@pytest.mark.parametrize(
    "call",
    [
        run_output,
        run_events,
        run_files,
        fusion,
        batch,
        cell_result,
        cell_exception,
        cell_code,
        gzip_upload,
        mcp_files,
    ],
)
def test_threads_do_most_of_the_work(server, call):
    box = server.create()
    before = cpu_s(server)
    call(server, box)
    loop_s, all_s = (now - then for now, then in zip(cpu_s(server), before, strict=True))
    assert loop_s < 0.7 * all_s


def test_binary_output_is_whole_in_both_forms(server):
    result = server.run(WRITE_BINARY + "; print('end')")
    assert result["stdout"] == "\x01\ufffd" * (SIZE // 2) + "end\n"
    assert base64.b64decode(result["stdout_base64"]) == BINARY + b"end\n"


def test_binary_output_comes_only_in_base64_if_asked(server):
    body = {"code": WRITE_BINARY + "; print('é', file=sys.stderr)", "base64_only": True}
    reply = server.call("POST", "/v1/run", body)
    assert len(reply.body) < 1.4 * SIZE and base64.b64decode(reply.json["stdout_base64"]) == BINARY
    assert (reply.json["stdout"], reply.json["stderr"]) == ("", "é\n")
    assert len(server.call("POST", "/v1/run", body, {"Accept": "text/event-stream"}).body) < 1.4 * SIZE


def test_large_calls_share_a_sandbox_with_pauses_and_clients_that_leave(server):
    box = server.create(autoPause=True, autoResume={"enabled": True})

    def use(number):
        content = random.Random(number).randbytes(2 * MIB)
        path = f"/files?path={number}"
        for _ in range(4):
            server.send("GET", path, None, box.headers).close()
            eventually(lambda: box.call("POST", path, content).status == 200)
            reply = eventually(lambda: (got := box.call("GET", path)).status == 200 and got)
            assert reply.body == content

    with ThreadPoolExecutor() as threads:
        users = [threads.submit(use, number) for number in range(3)]
        for _ in range(3):
            assert box.control("pause").status in (204, 409)
            assert eventually(lambda: box.execute(f"'x' * {MIB}").get("result"))["text"] == "x" * MIB
    for user in users:
        user.result()


def test_a_body_of_names_and_settings_must_be_small(server):
    refusal = server.call("POST", "/sandboxes", {"templateID": "x" * SIZE})
    assert refusal.status == 413 and b"at most 4 MiB" in refusal.body
    assert b"at most 16 MiB" in server.create().call("POST", "/process.Process/Start", bytes(17 << 20)).body


def test_bodies_are_limited_together(server):
    size = 210 * MIB
    head = f"POST /v1/run HTTP/1.1\r\nX-API-Key: {KEY}\r\nContent-Length: {size + 1}\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.socket()) for _ in range(5)]
        for number in range(size // MIB):
            for connection in connections:
                if select.select([connection], [], [], 0)[0]:
                    break
                connection.sendall(head * (number == 0) + bytes(MIB))
        refusal = http.client.HTTPResponse(select.select(connections, [], [], 60)[0][0])
        refusal.begin()
        assert refusal.status == 503 and b"1024 MiB of requests" in refusal.read()
        assert server.run("print(1)")["stdout"] == "1\n"
    eventually(lambda: server.call("POST", "/v1/run", {"code": "#" * MIB}).status == 200)


def test_what_gzip_inflates_to_counts_among_the_bodies(server):
    box = server.create()
    size = 250 * MIB
    head = f"POST /v1/run HTTP/1.1\r\nX-API-Key: {KEY}\r\nContent-Length: {size + 1}\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.socket()) for _ in range(4)]
        for piece in [head, *[bytes(MIB)] * (size // MIB)]:
            for connection in connections:
                connection.sendall(piece)
        small = gzip.compress(bytes(MIB)) * 100
        refusal = box.call("POST", "/files?path=large", small, {"Content-Encoding": "gzip"})
        assert refusal.status == 503 and b"1024 MiB of requests" in refusal.body
    assert box.call("GET", "/files?path=large").status == 404


def test_a_large_reply_waits_while_others_are_unread(serve):
    server = serve("--max-output", 200 * MIB, "--timeout", 120)
    box = server.create()
    box.value(f"open('large', 'wb').write(bytes({SIZE}))")
    # Each NUL takes six bytes.
    flood = {"code": "import os\nfor _ in range(172): os.write(1, bytes(1 << 20))"}
    with contextlib.closing(server.send("POST", "/v1/run", flood)) as hoarder:
        assert select.select([hoarder.sock], [], [], 300)[0]
        waiting = server.send("POST", "/v1/run", {"code": f"print('x' * {MIB})", "trace_id": "waiting"})
        download = server.send("GET", "/files?path=large", None, box.headers)
        eventually(lambda: server.audit(trace_id="waiting"))
        assert server.run("print(1)")["stdout"] == "1\n"
        assert not select.select([waiting.sock, download.sock], [], [], 0.3)[0]
    with contextlib.closing(waiting), contextlib.closing(download):
        assert download.getresponse().read() == bytes(SIZE)
        assert json.load(waiting.getresponse())["stdout"] == "x" * MIB + "\n"
