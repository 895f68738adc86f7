"""A client that leaves before it learns of its new sandbox leaves none behind."""

import json
import signal
import socket

import pytest
from serve.harness import eventually

CREATE_BY_MCP = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "create_sandbox"}}


def send_and_leave(server, path, body, headers=()):
    """The server finds the request and its client's leaving at once. Returns what it still answers."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        connection = server.send("POST", path, body, headers)
        connection.sock.shutdown(socket.SHUT_WR)
    finally:
        server.process.send_signal(signal.SIGCONT)
    answer = connection.getresponse().read().decode()
    connection.close()
    return answer


@pytest.mark.parametrize("how", ["create", "fork", "mcp"])
def test_a_sandbox_that_nobody_will_hear_of_is_killed(server, how):
    first = server.create()
    path, body = {
        "create": ("/sandboxes", {}),
        "fork": (f"/sandboxes/{first.id}/fork", {"count": 3}),
        "mcp": ("/mcp", CREATE_BY_MCP),
    }[how]
    for _ in range(20):  # now and then a sandbox is ready without the server's having waited
        assert "cancelled" in send_and_leave(server, path, body)
    assert [each["sandboxID"] for each in server.call("GET", "/v2/sandboxes").json] == [first.id]


def test_forks_that_were_made_before_the_client_left_are_killed(server):
    first = server.create()
    connection = server.send("POST", f"/sandboxes/{first.id}/fork", {"count": 100})
    eventually(lambda: len(server.call("GET", "/v2/sandboxes").json) > 1)
    connection.close()
    eventually(lambda: len(server.call("GET", "/v2/sandboxes").json) == 1)


def test_a_sandbox_with_a_key_stays_for_the_retry(server):
    key = {"Idempotency-Key": "once"}
    made = json.loads(send_and_leave(server, "/sandboxes", {}, key))
    assert server.call("POST", "/sandboxes", {}, key).json["sandboxID"] == made["sandboxID"]
