"""HTTP itself, as bytes on a socket: the forms that clients send, and those that must be refused."""

import http.client
import json
import socket

import pytest
from serve.harness import KEY, eventually

BODY = b'{"code": "print(42)"}'
LENGTH = f"Content-Length: {len(BODY)}"
CHUNKED = "Transfer-Encoding: chunked"
CHUNKS = b"%x;name=value\r\n%s\r\n0\r\n" % (len(BODY), BODY)
HEALTH = b"GET /health HTTP/1.1\r\n\r\n"


def head(*lines, start="POST /v1/run HTTP/1.1", key=KEY):
    return "\r\n".join([start, f"X-API-Key: {key}", *lines, "", ""]).encode()


def read_reply(replies, has_body=True):
    status = int(replies.readline().split()[1])
    headers = http.client.parse_headers(replies)
    return status, headers, replies.read(int(headers.get("Content-Length", 0)) if has_body else 0)


@pytest.fixture
def talk(server):
    with server.socket() as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield connection, replies


FORMS = {
    "line feeds alone": head(LENGTH).replace(b"\r", b"") + BODY,
    "a line break too many": b"\r\n" + head(LENGTH) + BODY + b"\r\n",
    "spaces round a value": head(LENGTH, "Empty:", key=f" {KEY} \t") + BODY,
    "an offer of HTTP/2": head(LENGTH, "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c") + BODY,
    "a whole URL": head(LENGTH, start="POST http://localhost/v1/run HTTP/1.1") + BODY,
    "a trailer": head(CHUNKED) + CHUNKS + b"Accept: text/event-stream\r\n\r\n",
    "HTTP/1.0": head(LENGTH, "Connection: keep-alive", start="POST /v1/run HTTP/1.0") + BODY,
}


@pytest.mark.parametrize("step", [1, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_answered_and_keeps_the_connection(talk, form, step):
    connection, replies = talk
    for at in range(0, len(FORMS[form]), step):
        connection.sendall(FORMS[form][at : at + step])
    assert json.loads(read_reply(replies)[2])["stdout"] == "42\n"
    connection.sendall(HEALTH)
    assert read_reply(replies)[0] == 200


REFUSALS = {
    "two lengths": (head(LENGTH, "Content-Length: 1") + BODY, 400),
    "a length and chunks": (head(LENGTH, CHUNKED) + CHUNKS + b"\r\n", 400),
    "a negative length": (head("Content-Length: -1"), 400),
    "a space before a colon": (head("Content-Length : 2") + b"{}", 400),
    "a NUL in a header": (head("A: \0"), 400),
    "a chunk's size that is none": (head(CHUNKED) + b"xyz\r\n", 400),
    "a line feed alone in chunks": (head(CHUNKED) + b"2\n{}\r\n0\r\n\r\n", 400),
    "another version": (head(start="GET /health HTTP/2.0"), 400),
    "another coding": (head("Transfer-Encoding: gzip, chunked"), 501),
    "another method": (head(start="FETCH /health HTTP/1.1"), 501),
    "another expectation": (head(LENGTH, "Expect: more"), 417),
    "a wrong key, in place of 100": (head("Content-Length: 99999", "Expect: 100-continue", key="x"), 401),
    "a body for anyone": (head("Content-Length: 99999", start="GET /health HTTP/1.1"), 413),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_refusal_says_why_and_nothing_after_it_is_answered(talk, fault):
    connection, replies = talk
    sent, wanted = REFUSALS[fault]
    connection.sendall(sent if "expect" in fault else sent + HEALTH)
    status, headers, body = read_reply(replies)
    assert (status, headers["Connection"]) == (wanted, "close") and json.loads(body)["error"]["message"]
    assert replies.read() == b""


def test_chunks_in_http_1_0_end_the_connection(talk):
    connection, replies = talk
    start = head(CHUNKED, "Connection: keep-alive", start="POST /v1/run HTTP/1.0")
    connection.sendall(start + CHUNKS + b"\r\n" + HEALTH)
    assert json.loads(read_reply(replies)[2])["stdout"] == "42\n" and replies.read() == b""


def test_a_client_may_wait_to_be_asked_for_its_body(talk):
    connection, replies = talk
    for _ in range(2):
        connection.sendall(head(LENGTH, "Expect: 100-Continue"))
        assert read_reply(replies)[0] == 100
        connection.sendall(BODY)
        assert json.loads(read_reply(replies)[2])["stdout"] == "42\n"


def test_a_key_in_a_trailer_opens_nothing(talk):
    connection, replies = talk
    start = f"POST /v1/run HTTP/1.1\r\n{CHUNKED}\r\n\r\n".encode()
    connection.sendall(start + CHUNKS + f"X-API-Key: {KEY}\r\n\r\n".encode())
    assert read_reply(replies)[0] == 401


def test_head_has_the_length_and_no_body(talk):
    connection, replies = talk
    connection.sendall(HEALTH.replace(b"GET", b"HEAD") + HEALTH)
    assert int(read_reply(replies, has_body=False)[1]["Content-Length"]) == len(read_reply(replies)[2]) > 0


def test_a_stream_in_http_1_0_ends_with_its_connection(talk):
    connection, replies = talk
    lines = [LENGTH, "Accept: text/event-stream", "Connection: keep-alive"]
    connection.sendall(head(*lines, start="POST /v1/run HTTP/1.0") + BODY)
    assert "Transfer-Encoding" not in read_reply(replies)[1]
    first, *_, last, nothing = replies.read().split(b"\n\n")
    assert first.startswith(b'event: stdout\ndata: {"text":"42') and not nothing
    assert json.loads(last.removeprefix(b"event: result\ndata: "))["status"] == "ok"


def test_a_query_may_hold_utf_8_as_curl_sends_it(server, talk):
    connection, replies = talk
    box = server.create()
    box.value("open('é中', 'w').write('found')")
    lines = [f"{name}: {value}" for name, value in box.headers.items() if value]
    connection.sendall(head(*lines, start="GET /files?path=é中 HTTP/1.1"))
    assert read_reply(replies)[2] == b"found"


def test_many_requests_sent_ahead_are_answered_after_the_client_has_finished(talk):
    connection, replies = talk
    connection.sendall(HEALTH * 3000)
    connection.shutdown(socket.SHUT_WR)
    assert replies.read().count(b"HTTP/1.1 200 OK") == 3000


def test_a_client_that_sent_ahead_and_left_ends_its_run(server):
    body = json.dumps(
        {"code": "import time; time.sleep(999)", "wall_timeout": 999, "trace_id": "ahead"}
    ).encode()
    with server.socket() as connection:
        connection.sendall(head(f"Content-Length: {len(body)}") + body)
        eventually(lambda: server.metric("calls_running") == 1)
        connection.sendall(HEALTH)
    eventually(lambda: server.audit(trace_id="ahead", status="cancelled"))
