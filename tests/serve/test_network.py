"""A request can narrow the operator's allowlist, never widen it. The destinations are on loopback."""

import socketserver
import threading
from pathlib import Path

import e2b_code_interpreter
import pytest

ATTEMPT = """
import socket
def reach(name):
    try:
        return socket.create_connection((name + ".one.test", %d)).recv(9) == b"hello"
    except OSError:
        return False
print([name for name in ("a", "b") if reach(name)])
"""


@pytest.fixture
def network(serve, command, tmp_path):
    """A server that allows *.one.test, code that tries two such names, and the connections that arrived."""
    mock = Path(command).parents[1] / "tests/network/mock_resolver.so"
    assert mock.exists(), "run `make test-programs`"
    arrived = []

    def greet(peer, *_):
        arrived.append(peer)
        peer.sendall(b"hello")

    with socketserver.TCPServer(("127.0.0.1", 0), greet) as destination:
        threading.Thread(target=destination.serve_forever, args=[0.02]).start()
        try:
            environment = {
                "LD_PRELOAD": str(mock),
                "MOCK_RESOLVER_LOG": str(tmp_path / "resolved"),
                "ASAN_OPTIONS": "verify_asan_link_order=0",
            }
            server = serve("--allow", "*.one.test", "--allow-private", "127.0.0.0/8", environment=environment)
            yield server, ATTEMPT % destination.server_address[1], arrived
        finally:
            destination.shutdown()


def test_a_run_narrows_the_list_and_is_audited(network):
    server, code, arrived = network
    assert server.run(code)["stdout"] == "['a', 'b']\n"
    assert server.run(code, allow=[])["stdout"] == "[]\n"
    before = server.metric("denied_connections_total")
    assert server.run(code, allow=["a.one.test"], trace_id="narrow")["stdout"] == "['a']\n"
    assert len(arrived) == 3
    (line,) = server.audit(trace_id="narrow")
    assert {(each["name"], each["address"], each["denied"] is None) for each in line["destinations"]} == {
        ("a.one.test", "127.0.0.1", True),
        ("b.one.test", None, False),
    }
    assert server.metric("denied_connections_total") - before == line["denied_attempts"] > 0
    assert server.call("POST", "/v1/run", {"code": "", "allow": ["other.test"]}).status == 400


def test_e2bs_rules(network):
    server, code, _ = network
    create = e2b_code_interpreter.Sandbox.create

    def reached(sandbox):
        return "".join(sandbox.run_code(code).logs.stdout).strip()

    assert reached(create("base", allow_internet_access=True)) == "['a', 'b']"
    assert reached(create("base", allow_internet_access=False)) == "[]"
    sandbox = create("base", network={"allow_out": ["b.one.test"], "deny_out": ["0.0.0.0/0"]})
    assert reached(sandbox) == reached(sandbox.fork()[0]) == "['b']"
    assert "b.one.test" in str(server.audit(sandbox=sandbox.sandbox_id)[0]["destinations"])
    sandbox.update_network({"allow_out": ["a.one.test"], "deny_out": ["0.0.0.0/0"]})
    assert reached(sandbox) == "['a']"

    server.stop()
    server.start()
    assert reached(sandbox) == "['a']"
    server.stop()
    server.flags[1] = "b.one.test"
    server.start()
    assert reached(sandbox) == "[]"


def test_a_kill_hides_no_connection_from_the_audit_log(network):
    server, code, _ = network
    box = server.create()
    connection, _ = box.begin(code + "import time; time.sleep(1000)")
    box.kill()
    connection.close()
    (line,) = server.audit(sandbox=box.id, kind="background")
    assert [each["name"] for each in line["destinations"]] == ["a.one.test", "b.one.test"]
