"""A node that is stopped, hung or shutting down is unavailable, and nothing of it is ever "not found"."""

import contextlib
import hashlib
import http.client
import json
import os
import shutil
import subprocess

import e2b
import mayfly
import pytest
from serve.authority import Authority, SecureServer
from serve.harness import eventually
from serve.nodes import MISSING, Group, assert_unavailable, frozen, prefix_of, states, through
from serve.pods import Pods
from serve.ports import Site


@pytest.fixture
def group(command, tmp_path):
    with Group(command, tmp_path) as made:
        yield made


def test_a_stopped_node_is_unavailable_and_comes_back_whole(group, aim, command):
    near, far = group.start("ab")
    own, site = near.create(), Site(through(near, Site.start(far).box))
    box = site.box
    box.value("kept = 42")
    aim(near)
    sandbox = e2b.Sandbox.connect(box.id)
    token = far.call("POST", "/judge0/submissions", {"language_id": 71, "source_code": "1"}).json["token"]
    assert far.stop() == 0

    for reply in (
        box.info(),
        box.kill(),
        box.call("GET", "/health"),
        box.call("POST", "/files?path=a", b"a"),
        site.call(),
        near.call("GET", "/files?path=a&signature=v1_a"),
        near.call("GET", f"/sandboxes/{'0123456789abcdef' * 2}"),
        near.call("GET", f"/judge0/submissions/{token}"),
        near.call("GET", f"/judge0/submissions/batch?tokens={token}"),
        near.call("POST", "/sandboxes", {}, {"Idempotency-Key": "new"}),
    ):
        assert_unavailable(reply, "the node b is unavailable")
    assert box.call("POST", "/process.Process/List", {}).json["code"] == "unavailable"
    params = {"name": "close_sandbox", "arguments": {"sandbox_id": box.id}}
    answer = near.call("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    assert "the node b is unavailable" in answer.json["error"]["message"]
    for call in (sandbox.is_running, sandbox.kill, lambda: sandbox.commands.kill(1)):
        with pytest.raises(
            (e2b.SandboxException, e2b.ServiceBusyException), match="the node b is unavailable"
        ) as raised:
            call()
        assert not isinstance(raised.value, e2b.NotFoundException | e2b.SandboxNotRunningException)

    listed = near.call("GET", "/v2/sandboxes")
    assert ([row["sandboxID"] for row in listed.json], listed.headers[MISSING]) == ([own.id], "b")
    assert [info.sandbox_id for info in e2b.Sandbox.list().next_items()] == [own.id]
    with pytest.warns(RuntimeWarning, match="unavailable: b"):
        mayfly.Sandbox.list(server=mayfly.Server(near.url, api_key=near.key))
    environment = os.environ | {"MAYFLY_URL": near.url, "MAYFLY_API_KEY": near.key}
    done = subprocess.run([command, "sandbox", "list"], env=environment, capture_output=True, text=True)
    assert (done.returncode, own.id in done.stdout, "unavailable: b" in done.stderr) == (1, True, True)
    assert near.metric('nodes{state="down"}') == 1
    assert near.call("GET", "/health").status == 200

    far.start()
    assert box.value("kept") == "42"
    assert site.call().status == 200
    assert near.call("GET", "/v2/sandboxes").headers[MISSING] is None


def test_a_hung_node_ends_the_calls_that_wait_for_it(group):
    near, far = group.start("ab")
    box = through(near, far.create())
    connection, response = box.begin("print(flush=True); import time; time.sleep(600)", timeout=900)
    with frozen(far):
        assert_unavailable(box.info(), "may have carried out the call")
        with pytest.raises(http.client.IncompleteRead):
            response.read()
        assert_unavailable(box.info(), "did not answer in time")
        assert near.call("GET", "/v2/sandboxes").headers[MISSING] == "b"
    connection.close()
    eventually(lambda: box.info().status == 200)


def test_a_node_that_is_shutting_down_hands_calls_over(group):
    leaving, staying = group.start("ab", "--drain-timeout", "600")
    own, other = leaving.create(), staying.create()
    holder, stream = through(staying, own).begin(
        "print(flush=True); import time; time.sleep(600)", timeout=900
    )
    connections = [leaving.send("GET", "/health") for _ in range(4)]
    for connection in connections:
        connection.getresponse().read()
    leaving.process.terminate()
    eventually(lambda: through(staying, own).info().status == 503)

    def late(method, path):
        connection = connections.pop()
        connection.request(method, path, None, {"X-API-Key": leaving.key})
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    assert late("GET", f"/sandboxes/{other.id}")[0] == 200
    assert json.loads(late("POST", "/sandboxes")[1])["sandboxID"].startswith(prefix_of("b"))
    assert (late("GET", f"/sandboxes/{own.id}")[0], late("GET", "/health")[0]) == (503, 503)
    assert not leaving.audit(sandbox=own.id)  # the call that was open is not cut
    stream.close()
    holder.close()
    assert leaving.wait() == 0


def test_a_call_that_a_shutdown_cuts_may_be_tried_again(group):
    leaving, staying = group.start("ab", "--drain-timeout", "0.01")
    box = through(staying, leaving.create())
    box.value("import socket; listener = socket.create_server(('', 8000))")
    connection = staying.send("GET", "/", None, Site(box).headers())
    box.value("taken = listener.accept()")
    assert leaving.stop() == 0
    with contextlib.closing(connection), connection.getresponse() as response:
        assert (response.status, b"it is shutting down" in response.read()) == (503, True)


def test_sandboxes_from_before_the_group_work_from_every_node(group):
    ports = group.reserve_port(), group.reserve_port()
    peers = ["--peers", f"a=http://127.0.0.1:{ports[0]}", "--peers", f"b=http://localhost:{ports[1]}/"]
    old = group.add(ports[0])
    boxes = [old.create(), old.create()]
    repeated = [
        old.call("POST", "/sandboxes", {}, {"Idempotency-Key": key}).json["sandboxID"] for key in "wxyz"
    ]
    boxes[0].value("kept = 42")
    assert old.stop() == 0

    # As if both were made in one millisecond, as on two nodes they can be.
    records = [old.saved / f"{box.id}.record" for box in boxes]
    (_, first), (head, second) = (record.read_text().splitlines() for record in records)
    body = json.dumps(json.loads(second) | {"created": json.loads(first)["created"]}) + "\n"
    records[1].write_text(f"{head.rpartition(' ')[0]} {hashlib.sha256(body.encode()).hexdigest()}\n{body}")
    (group.folder / "node1/state/sandboxes").mkdir(parents=True)
    subprocess.run(["cp", "-a", f"{old.saved}/.", group.folder / "node1/state/sandboxes"], check=True)
    for path in (group.folder / "node1/state/sandboxes").glob("*.record"):
        if path.name != records[1].name:
            path.unlink()
    records[1].unlink()

    old.flags += ["--node", "a", *peers]
    old.start()
    new = group.add(ports[1], "--node", "b", *peers)
    assert through(new, boxes[0]).value("kept") == "42"
    assert boxes[1].value("1 + 1") == "2"
    for key, made in zip("wxyz", repeated, strict=True):
        assert new.call("POST", "/sandboxes", {}, {"Idempotency-Key": key}).json["sandboxID"] == made
    for node in (old, new):
        page = node.call("GET", path := "/v2/sandboxes?order=asc&limit=1")
        following = node.call("GET", f"{path}&nextToken={page.headers['X-Next-Token']}")
        assert [row["sandboxID"] for row in page.json + following.json] == sorted(box.id for box in boxes)


def test_a_wrong_name_is_a_clear_error(group):
    ports = [group.reserve_port() for _ in range(4)]
    group.add(ports[1], "--node", "other")
    group.add(ports[2])
    group.add(ports[3], "--node", "a")
    peers = [f"{name}=http://127.0.0.1:{port}" for name, port in zip("bca", ports[1:], strict=True)]
    node = group.add(ports[0], "--node", "a", "--peers", *peers)
    for name, words in [
        ("b", "its name is other"),
        ("c", "without --node"),
        ("a", "two servers have that name"),
    ]:
        eventually(lambda words=words: words in node.stderr)
        assert_unavailable(node.call("GET", f"/sandboxes/{prefix_of(name)}{'0' * 20}"), words)
    assert node.call("GET", "/v2/sandboxes").headers[MISSING] == "a, b, c"
    assert node.call("DELETE", "/v1/nodes/b").status == 409

    assert node.stop() == 0
    node.flags = node.flags[: node.flags.index("--peers")]
    node.start()
    assert states(node) == {"a": None}
    assert node.call("GET", f"/sandboxes/{prefix_of('b')}{'0' * 20}").status == 404
    assert_unavailable(node.call("GET", f"/sandboxes/{prefix_of('new')}{'0' * 20}"), "has not heard of")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--peers a=http://127.0.0.1:1", "needs --node"),
        ("--node -a", "a node's name is"),
        ("--founder a", "--founder needs --node"),
        ("--node a --founder a,b", "a node's name is"),
        (f"--node {'a' * 64}", "a node's name is"),
        ("--node a --peers b,c=http://127.0.0.1:1", "a node's name is"),
        ("--node a --peers b=http://127.0.0.1:1 b=http://127.0.0.1:2", "the name b twice"),
        *(
            (f"--node a --peers {value}", "--peers takes NAME=URL")
            for value in (
                "b=",
                "b=127.0.0.1:1",
                "b=http://127.0.0.1:1/x",
                "localhost:0",
                "ftp://localhost",
                "[::1",
            )
        ),
    ],
)
def test_bad_flags_are_refused(command, flags, words):
    words_given = [
        command,
        "serve",
        "--no-state",
        "--listen",
        "127.0.0.1:0",
        "--exit-with-stdin",
        *flags.split(),
    ]
    done = subprocess.run(words_given, input="", capture_output=True, text=True)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_nodes_speak_tls_and_check_the_certificate(group):
    authority = Authority(group.folder / "authority")

    def secure(pair):
        return lambda command, folder, *flags: SecureServer(command, folder, authority, pair, *flags)

    make = secure(authority.issue("good"))
    near, far = group.start("ab", "--tls-ca", authority.root, scheme="https", make=make)
    box = through(near, far.create())
    content = bytes(range(256)) * 20000
    assert (
        box.call("POST", "/files?path=a", content, {"Content-Type": "application/octet-stream"}).status == 200
    )
    assert box.call("GET", "/files?path=a").body == content
    assert [row["sandboxID"] for row in near.call("GET", "/sandboxes").json] == [box.id]

    doubter = group.add(group.reserve_port(), "--node", "c", "--peers", f"b=https://127.0.0.1:{far.port}")
    assert_unavailable(through(doubter, box).info(), "certificate")


def test_nodes_are_found_through_dns_and_remembered(group):
    pods = group.enter_context(Pods(group.command, group.folder))
    port, publish, add = pods.port, pods.publish, pods.add_pod

    def missing(server):
        return server.call("GET", "/v2/sandboxes").headers[MISSING]

    first = add("first", 2)
    assert missing(first) == "nodes.test"
    publish(2, 3)
    assert missing(first) == f"127.0.0.3:{port}"
    second = add("second", 3)
    box = through(first, second.create())
    box.value("kept = 42")

    assert second.stop() == 0
    publish(2)
    assert first.stop() == 0
    first.start()
    assert_unavailable(box.info(), "no address in DNS")
    third = add("third", 4)  # it has never met the second, and is told of it
    publish(2, 4)
    eventually(lambda: missing(third) == "second")

    second.flags += ["--listen", f"127.0.0.5:{port}"]
    second.start()
    publish(2, 4, 5)
    assert box.value("kept") == "42"
    assert first.call("DELETE", "/v1/nodes/second").status == 409

    twin = add("second", 6)
    publish(2, 4, 5, 6)
    eventually(lambda: b"two servers have that name" in box.info().body)

    assert (second.stop(), twin.stop()) == (0, 0)
    publish(2, 4)
    assert first.call("DELETE", "/v1/nodes/second").status == 204
    assert first.call("DELETE", "/v1/nodes/nobody").status == 404
    eventually(lambda: missing(third) is None)
    assert through(third, box).info().status == 404

    third.create().control("pause")
    assert third.stop() == 0
    shutil.copytree(second.saved, group.folder / "backup")
    shutil.copytree(group.folder / "backup", third.saved, copy_function=os.replace, dirs_exist_ok=True)
    third.start()
    assert box.value("kept") == "42"
