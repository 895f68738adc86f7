"""HTTP and WebSocket into a sandbox: what arrives, what comes back, and what a pause or a fork does to it."""

import contextlib
import hashlib
import http.client
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from serve.harness import Box, eventually
from serve.ports import UPGRADE, Site, raw, read_all

BLOCK = bytes(range(256)) * 256
OK = "HTTP/1.1 200 OK\r\n"


@pytest.fixture
def site(server):
    yield Site.start(server)
    eventually(lambda: server.metric("port_connections") == 0)


def test_the_clients_host_name_leads_to_the_port(server, sandbox):
    sandbox.files.write("hello.txt", "hello")
    sandbox.commands.run("python3 -m http.server 8001", background=True)
    host = sandbox.get_host(8001)
    assert host == f"8001-{sandbox.sandbox_id}.localhost:{server.port}"
    eventually(lambda: server.call("GET", "/hello.txt", None, {"Host": host}).body == b"hello")


def test_the_operator_names_the_domain(serve, command):
    site = Site.start(serve("--domain", "Boxes.test"))
    assert site.host() == f"8000-{site.box.id}.Boxes.test"
    for host in (site.host(), site.host().upper(), f"{site.host()}.:443"):
        assert site.call("/health", headers={"Host": host}).json["target"] == "/health"
    for host in (f"8000-{site.box.id}.localhost", f"{site.host()}.example", "api.boxes.test"):
        assert "target" not in site.call("/health", headers={"Host": host}).json
    for bad in ("", "http://a.test", "a..test", "a.test:0", "127.0.0.1", "*.a.test"):
        arguments = [command, "serve", "--no-state", "--listen", "127.0.0.1:0", "--domain", bad]
        assert "--domain takes a name" in subprocess.run(arguments, capture_output=True, text=True).stderr


@pytest.mark.parametrize("by_headers", [False, True])
def test_a_request_arrives_as_it_was_sent(site, by_headers):
    for method, target in [("GET", "/a.js?import&raw"), ("DELETE", "/sandboxes/x"), ("PUT", "/%00/../")]:
        asked = site.call(target, method, b"body", {"X-API-Key": "the site's"}, by_headers=by_headers).json
        assert (asked["method"], asked["target"]) == (method, target)
        assert asked["sha256"] == hashlib.sha256(b"body").hexdigest()
        assert dict(asked["headers"])["X-API-Key"] == "the site's"


@pytest.mark.parametrize("exposes_loopback", [True, False])
def test_any_listening_address_is_reached(server, exposes_loopback):
    site = Site.start(server, network={"exposeLocalhostPorts": exposes_loopback})
    site.box.value("listen(1, '127.0.0.1'), listen(2, '::1'), listen(3, '::')")
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda port: site.call(port=port).status, (1, 2, 3, 8000)))
    assert statuses == [200 if exposes_loopback else 502] * 2 + [200, 200]


def test_errors_have_e2bs_form(site):
    closed = {"code": 502, "message": "The sandbox is running but port is not open"}
    assert site.call(port=81).json == closed | {"sandboxId": site.box.id, "port": 81}
    assert [site.call(port=port, by_headers=True).status for port in (0, 65536, "http")] == [400] * 3
    assert site.call("a:1", "CONNECT").status == 501
    site.box.kill()
    gone = site.call()
    assert (gone.status, gone.json["message"]) == (502, "The sandbox was not found")


def test_the_host_is_masked(server):
    site = Site.start(server, network={"maskRequestHost": "localhost:${PORT}"})
    headers = site.call(headers={"X-Forwarded-Host": "lie"}).json["headers"]
    assert [pair for pair in headers if "Host" in pair[0]] == [
        ["Host", "localhost:8000"],
        ["X-Forwarded-Host", site.host()],
    ]
    assert site.box.info().json["network"] == {"maskRequestHost": "localhost:${PORT}"}
    assert server.call("POST", "/sandboxes", {"network": {"maskRequestHost": "a\r\nb: c"}}).status == 400


def test_one_connection_carries_requests_in_turn(site):
    sent = site.head("HEAD /one") + site.head("POST /two", "Content-Length: 2\r\n") + b"ab"
    sent += site.head("POST /three", "Transfer-Encoding: chunked\r\n") + b"1;x=y\r\na\r\n0\r\nA: b\r\n\r\n"
    sent += site.head("GET " + raw("HTTP/1.0 200 OK\n\nfour"))
    sent += site.head(
        "GET " + raw("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n")
    )
    received = site.exchange(sent + b"GET /v1/ping HTTP/1.1\r\nConnection: close\r\n\r\n")
    one, two, three, four, five, six = received.split(b"HTTP/1.1 ")[1:]
    assert one.endswith(b"\r\n\r\n") and b"Content-Length" in one
    assert hashlib.sha256(b"ab").hexdigest().encode() in two
    assert hashlib.sha256(b"a").hexdigest().encode() in three
    assert four.endswith(b"chunked\r\n\r\n4\r\nfour\r\n0\r\n\r\n")
    assert five == b"304 Same\r\nContent-Length: 9\r\n\r\n" and b"pong" in six


def test_a_client_of_http_1_0_gets_no_chunks(site):
    chunked = raw(f"{OK}Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n")
    sent = site.head(f"GET {chunked}", "Connection: keep-alive\r\n").replace(b" HTTP/1.1", b" HTTP/1.0")
    assert site.exchange(sent) == b"HTTP/1.0 200 OK\r\nConnection: close\r\n\r\nab"
    with pytest.raises(ConnectionResetError):
        site.exchange(sent.replace(b"%0A0%0D%0A%0D%0A", b"%0A"))


def test_a_client_that_asks_is_told_to_continue(site):
    with site.server.socket() as connection:
        connection.sendall(
            site.head("POST /", "Expect: 100-continue\r\nContent-Length: 1\r\nConnection: close\r\n")
        )
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"a")
        assert read_all(connection).startswith(OK.encode())


def test_events_arrive_as_they_are_sent(site):
    with site.open("/events") as response:
        assert response.read(13) == b"data: first\n\n"
        site.box.value("events.put('next')")
        assert response.read(12) == b"data: next\n\n"
        site.box.value("events.put(None)")
        assert response.read() == b""


def settled(measure):
    """What `measure()` gives once it has stopped growing."""
    last = eventually(measure)
    while time.sleep(0.2) or last != (last := measure()):
        pass
    return last


def test_a_download_goes_at_its_readers_pace(site):
    before = site.server.metric('port_bytes_total{direction="out"}')
    with site.open("/blocks?4200") as response:
        assert settled(lambda: int(site.box.value("progress['sent']"))) < 32 << 20
        assert all(response.read(len(BLOCK)) == BLOCK for _ in range(4200)) and not response.read()
    assert site.server.metric('port_bytes_total{direction="out"}') - before > 256 << 20

    with site.open("/blocks?100000"):
        pass
    eventually(lambda: site.box.value("progress['left']") == "1")


@pytest.mark.parametrize(("count", "has_length"), [(4200, True), (1000, False)])
def test_an_upload_goes_at_its_readers_pace(site, count, has_length):
    digest, given = hashlib.sha256(), []

    def blocks():
        for number in range(count):
            given.append(number)
            digest.update(block := b"%8d" % number + BLOCK[8:])
            yield block

    length = {"Content-Length": str(count * len(BLOCK))} if has_length else {}
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(site.call, "/late", "POST", blocks(), length)
        assert settled(lambda: len(given)) * len(BLOCK) < 32 << 20
        site.box.value("events.put(1)")
        assert reply.result().json["sha256"] == digest.hexdigest()


def test_a_reply_that_comes_before_the_upload_ends_is_not_lost(site):
    path = raw("HTTP/1.1 413 Too Much\r\nContent-Length: 2\r\n\r\nno")
    received = site.exchange(site.head(f"POST {path}", "Content-Length: 999999999\r\n") + BLOCK * 32)
    assert received == b"HTTP/1.1 413 Too Much\r\nContent-Length: 2\r\nConnection: close\r\n\r\nno"


@pytest.mark.parametrize("size", [1, 150_000])
def test_a_body_that_is_read_after_its_reply_is_whole(site, size):
    assert site.call("/early", "POST", bytes(size)).status == 200
    assert site.call().status == 200
    site.box.value("events.put(1)")
    assert eventually(lambda: site.box.value("seen[2:]") != "[]") and site.box.value("seen[2]") == str(size)


def test_a_malformed_body_is_refused(site):
    with site.server.socket() as connection:
        connection.sendall(site.head("POST /", "Transfer-Encoding: chunked\r\n") + b"1\r\na\r\n")
        eventually(lambda: site.box.value("seen") == "['/']")
        connection.sendall(b"no size\r\n" + site.head("GET /smuggled"))
        assert read_all(connection).startswith(b"HTTP/1.1 400")
    assert site.box.value("seen") == "['/']"


def test_a_lying_guest(site):
    for path in [
        raw(""),
        raw("SSH-2.0\r\n"),
        raw(f"{OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
        raw(f"{OK}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
        raw(f"{OK}Transfer-Encoding: gzip\r\n\r\n"),
        raw(f"{OK}A: b\rSet-Cookie: c=d\r\n\r\n"),
        raw(f"HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}\r\n"),
        "/endless_head",
    ]:
        reply = site.call(path)
        assert (reply.status, reply.json["sandboxId"]) == (502, site.box.id), path
    for short in ("Content-Length: 9\r\n\r\nab", "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"):
        with pytest.raises(http.client.IncompleteRead):
            site.call(raw(OK + short))

    forged = raw(f"{OK}Content-Length: 2\r\n\r\nab{OK}Content-Length: 6\r\n\r\nforged")
    received = site.exchange(
        site.head(f"GET {forged}") + b"GET /v1/ping HTTP/1.1\r\nConnection: close\r\n\r\n"
    )
    assert b"forged" not in received and b"pong" in received


def test_a_websocket_carries_bytes_both_ways_to_the_last(site):
    with site.websocket() as (connection, stream):
        sent = b"GET /v1/ping HTTP/1.1\r\n\r\n" + BLOCK * 200

        def send():
            connection.sendall(sent)
            connection.shutdown(1)

        threading.Thread(target=send).start()
        assert stream.read() == sent


def test_a_refused_upgrade_opens_no_tunnel(site):
    ping = b"GET /v1/ping HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert b"pong" in site.exchange(site.head("GET /a", UPGRADE) + ping)
    assert site.box.value("seen") == "['/a']"
    headers = site.call(headers={"Connection": "Upgrade", "Upgrade": "h2c"}).json["headers"]
    assert "Upgrade" not in dict(headers)


def test_connections_are_limited_and_none_is_kept(site):
    site.call()
    descriptors = site.server.descriptors()
    site.box.value("deaf = socket.create_server(('', 9), backlog=1000)")
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.callback(site.server.send("GET", "/", None, site.headers(9)).close)
        eventually(lambda: site.server.metric("port_connections") == 256)
        assert site.call().status == 429
    eventually(lambda: site.server.descriptors() <= descriptors)
    with ThreadPoolExecutor(32) as pool:
        targets = [f"/{number}" for number in range(600)]
        assert list(pool.map(lambda target: site.call(target).json["target"], targets)) == targets


@pytest.mark.parametrize("how", ["pause", "kill"])
def test_a_reply_that_is_cut_never_looks_whole(site, how):
    with site.open("/events") as response, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(site.call, "/late")
        eventually(lambda: "late" in site.box.value("seen"))
        site.box.kill() if how == "kill" else site.box.control("pause")
        with pytest.raises(http.client.IncompleteRead):
            response.read()
        assert waiting.result().status == 502 and how in waiting.result().json["message"]
    assert site.call().status == 502


def test_a_fork_has_the_server_and_none_of_its_connections(site):
    with site.websocket() as (connection, stream):
        (forked,) = site.box.control("fork", {}).json
        copy = Site(Box(site.server, forked["sandbox"]))
        with copy.websocket() as (other, other_stream):
            other.sendall(b"copy")
            connection.sendall(b"first")
            assert (stream.read(5), other_stream.read(4)) == (b"first", b"copy")
        eventually(lambda: copy.box.value("progress['left']") == "1")
        assert site.box.value("progress['left']") == "0"


def test_traffic_resumes_a_sandbox_and_keeps_it_awake(serve):
    site = Site.start(serve("--idle-pause", 0.2), autoResume={"enabled": True})
    eventually(lambda: site.box.info().json["state"] == "paused")
    with site.websocket() as (connection, stream):
        time.sleep(0.6)
        connection.sendall(b"a")
        assert stream.read(1) == b"a"
    site.box.control("pause")
    assert site.call().status == 200


def test_uploads_that_nobody_reads_cost_the_guest_no_process(server):
    site = Site.start(server, mayfly={"memory_mib": 64})
    site.box.value("deaf = socket.create_server(('', 9), backlog=1000)")
    head = site.head("POST /", "Content-Length: 99999999\r\n").replace(b"8000-", b"9-")
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            connection = stack.enter_context(server.socket())
            connection.setblocking(False)
            connection.send(head + BLOCK * 10)
        settled(lambda: server.metric("port_bytes_total"))
        assert site.box.value("len(b'a' * (8 << 20)), seen") == f"({8 << 20}, [])"
        assert site.call().status == 200
