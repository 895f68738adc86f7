"""Three nodes that are all up: whatever has an id works from each of them."""

import base64
import hashlib
import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import e2b
import mayfly
import pytest
from serve.harness import Box, eventually
from serve.nodes import MISSING, Group, prefix_of, through
from serve.ports import Site
from serve.streams import Screen, envelope, start

NAMES = ["mayfly-0", "mayfly-1", "Other.node_2"]


@pytest.fixture(scope="module")
def shared_nodes(command, tmp_path_factory):
    with Group(command, tmp_path_factory.mktemp("nodes")) as group:
        yield group.start(NAMES, "--domain", "boxes.test")


@pytest.fixture
def nodes(shared_nodes):
    yield shared_nodes
    shared_nodes[0].kill_all()


def test_an_id_names_its_node_and_works_from_the_others(nodes, server):
    for name, node in zip(NAMES, nodes, strict=True):
        box = node.create()
        assert box.id.startswith(prefix_of(name))
        assert len(box.id) == len(server.create().id) == 32
        box.value("seen = []")
        for number, other in enumerate(nodes):
            assert through(other, box).value(f"seen += [{number}]; seen") == str(list(range(number + 1)))
            assert through(other, box).info().json == box.info().json
    far = through(nodes[0], box)
    [fork] = far.control("fork", {}).json
    assert Box(nodes[1], fork["sandbox"]).value("seen") == "[0, 1, 2]"
    assert far.control("pause").status == 204
    assert far.call("GET", "/health").status == 502
    assert far.kill().status == 204
    assert (far.kill().status, far.call("GET", "/health").status) == (404, 502)
    for absent in ("0123456789abcdef" * 2, "nonsense", prefix_of(NAMES[1]) + "0" * 20):
        assert nodes[0].call("GET", f"/sandboxes/{absent}").status == 404


def test_each_node_lists_the_group(nodes):
    rows = [{"name": name, "id_prefix": prefix_of(name), "up": True, "error": None} for name in NAMES]
    assert nodes[1].call("GET", "/v1/nodes").json == {"node": NAMES[1], "nodes": [rows[1], rows[2], rows[0]]}
    assert [nodes[1].call("DELETE", f"/v1/nodes/{name}").status for name in NAMES] == [409] * 3


def test_keys_stay_apart_across_nodes(command, tmp_path):
    keys = tmp_path / "keys"
    keys.write_text("".join(json.dumps({"name": name, "key": name * 20}) + "\n" for name in "xy"))
    x, y = ({"X-API-Key": name * 20} for name in "xy")
    with Group(command, tmp_path) as group:
        near, far = group.start("ab", "--keys", keys, key="x" * 20)
        box = far.create()
        token = far.call("POST", "/judge0/submissions", {"language_id": 71, "source_code": "1"}).json["token"]
        for path in (f"/sandboxes/{box.id}", f"/judge0/submissions/{token}"):
            assert [near.call("GET", path, None, key).status for key in (x, y)] == [200, 404]
        assert [len(near.call("GET", "/sandboxes", None, key).json) for key in (x, y)] == [1, 0]
        batch = near.call("GET", f"/judge0/submissions/batch?tokens={token}", None, y).json
        assert "never was" in batch["submissions"][0]["message"]
        same = {"Idempotency-Key": "same"}
        made = [
            node.call("POST", "/sandboxes", {}, key | same).json for node in (near, far) for key in (x, y)
        ]
        assert made[0] == made[2] != made[1] == made[3]
        assert near.call("DELETE", "/v1/nodes/b", None, y).status == 403


def test_the_owning_node_checks_the_client(nodes):
    far = through(nodes[0], nodes[1].create())
    assert far.call("GET", "/health", headers={"X-Access-Token": "0" * 32}).status == 401
    assert far.call("POST", "/files?path=a", bytes(1 << 20), {"X-Access-Token": None}).status == 401
    assert nodes[0].call("DELETE", f"/sandboxes/{far.id}", headers={"X-API-Key": "wrong"}).status == 401


def test_a_client_cannot_pose_as_a_node(nodes):
    box = nodes[1].create()
    proof = nodes[2].call("GET", f"/peer/hello?from={NAMES[0]}").json["proof"]
    for mark in (f"{NAMES[2]} {NAMES[0]} {proof}", f"{NAMES[1]} {NAMES[0]} {'0' * 64}", "x"):
        for path in ("/peer/roster", f"/peer/sandboxes/{box.id}", f"/sandboxes/{box.id}", "/v2/sandboxes"):
            assert nodes[0].call("GET", path, headers={"Mayfly-Peer": mark}).status == 403
    assert nodes[0].call("GET", "/peer/roster").status == 403
    # This would take the mark off a request on its way, and the list would then hold each row twice.
    reply = nodes[0].call("GET", "/v2/sandboxes", headers={"Connection": "Mayfly-Peer"})
    assert ([row["sandboxID"] for row in reply.json], reply.headers[MISSING]) == ([box.id], None)


def test_large_files_and_signed_urls(nodes, aim):
    aim(nodes[1])
    sandbox = e2b.Sandbox.create()
    content = random.Random(1).randbytes(24 << 20)
    upload, download = (urlsplit(url) for url in (sandbox.upload_url("big"), sandbox.download_url("big")))
    headers = {"X-API-Key": None, "Content-Type": "application/octet-stream"}
    for size, node in zip((len(content), 100_000, 5), nodes, strict=True):
        assert node.call("POST", f"/files?{upload.query}", content[:size], headers).status == 200
        for other in nodes:
            assert other.call("GET", f"/files?{download.query}", None, headers).body == content[:size]
    assert nodes[0].call("POST", f"/files?{download.query}", b"no", headers).status == 401
    assert nodes[0].call("GET", f"/files?{download.query}x", None, headers).status == 401


def test_input_is_passed_on_as_it_comes(nodes):
    far = through(nodes[0], nodes[1].create())
    screen = Screen(far, start(far, "cat", stdin=True))

    def messages():
        yield envelope({"start": {"process": screen.name}})
        for word in ("first", "second"):
            yield envelope({"data": {"input": {"stdin": base64.b64encode(word.encode()).decode()}}})
            screen.expect(word)

    reply = through(nodes[2], far).call("POST", "/process.Process/StreamInput", messages())
    assert (reply.status, b"error" in reply.body) == (200, False)


def test_a_client_that_leaves_stops_its_far_call(nodes):
    far = through(nodes[0], nodes[1].create())
    connection, response = far.begin("print(flush=True)\nwhile True: pass", timeout=600)
    response.close()
    connection.close()
    eventually(lambda: nodes[1].audit(sandbox=far.id, status="cancelled"))
    assert far.value("1 + 1") == "2"


def test_ports_and_websockets(nodes):
    site = Site(through(nodes[0], Site.start(nodes[1]).box))
    stranger = nodes[2].create().access["envdAccessToken"]
    for by_headers in (False, True):
        asked = site.call(
            "/peer/a?b", "PUT", b"body", {"X-Access-Token": stranger}, by_headers=by_headers
        ).json
        assert (asked["target"], asked["sha256"]) == ("/peer/a?b", hashlib.sha256(b"body").hexdigest())
        assert not {"Mayfly-Peer", "X-Access-Token"} & set(dict(asked["headers"]))
    with site.websocket() as (connection, stream):
        sent = bytes(range(256)) * 20000

        def send():
            connection.sendall(sent)
            connection.shutdown(1)

        threading.Thread(target=send).start()
        assert stream.read() == sent


def pages(nodes, path):
    """All the rows, each page from the next node."""
    found, more = [], ""
    for node in itertools.cycle(nodes):
        reply = node.call("GET", path + more)
        assert (reply.status, reply.headers[MISSING]) == (200, None)
        found += reply.json
        if not reply.headers["X-Next-Token"]:
            return found
        more = f"&nextToken={reply.headers['X-Next-Token']}"


def test_lists_are_merged_in_order(nodes):
    boxes = []
    for n, at in enumerate([1, 1, 0, 2, 1, 0]):
        boxes.append(nodes[at].create(metadata={"odd": str(n % 2), "é": "😀"}))
        time.sleep(0.002)  # Times of creation are in milliseconds.
    ids = [box.id for box in boxes]
    boxes[3].control("pause")
    for limit in (1, 2, 6, 7):
        for query, wanted in [
            ("order=asc", ids),
            ("order=desc", ids[::-1]),
            ("order=asc&metadata=odd%3D1", ids[1::2]),
            ("state=paused", [ids[3]]),
        ]:
            assert [
                row["sandboxID"] for row in pages(nodes, f"/v2/sandboxes?limit={limit}&{query}")
            ] == wanted
    assert nodes[2].call("GET", "/sandboxes").json == [
        box.info().json for box in boxes[::-1] if box != boxes[3]
    ]
    assert [
        box.id for box in mayfly.Sandbox.list(server=mayfly.Server(nodes[2].url, api_key=nodes[2].key))
    ] == ids
    assert nodes[0].call("GET", "/v2/sandboxes?nextToken=1_x").status == 400

    taken = [through(nodes[0], box).control("snapshots", {}).json["snapshotID"] for box in boxes[1:3]]
    assert [row["snapshotID"] for row in pages(nodes, "/snapshots?limit=1")] == taken[::-1]


def test_pages_hold_each_of_many_sandboxes_that_were_made_at_once(nodes):
    with ThreadPoolExecutor(6) as pool:
        ids = [box.id for box in pool.map(lambda node: node.create(), [*nodes] * 15)]
    rows = pages(nodes, "/v2/sandboxes?limit=1&order=asc")
    assert sorted(row["sandboxID"] for row in rows) == sorted(ids)
    assert pages(nodes, "/v2/sandboxes?limit=2&order=desc") == rows[::-1]


def test_repeated_creation_makes_one_sandbox(nodes):
    def create(node, key):
        reply = node.call("POST", "/sandboxes", {}, {"Idempotency-Key": key})
        assert reply.status == 201, reply.body
        return reply.json["sandboxID"]

    with ThreadPoolExecutor(6) as pool:
        made = [set(pool.map(create, nodes * 2, [f"key {number}"] * 6)) for number in range(4)]
    assert [len(ids) for ids in made] == [1] * 4
    assert {row["sandboxID"] for row in nodes[0].call("GET", "/sandboxes").json} == set.union(*made)

    # Requests that come at the same moment find nothing earlier, so each node must choose the same maker.
    makers = set()
    for node in nodes:
        makers.add((made := create(node, "fresh"))[:12])
        assert node.call("DELETE", f"/sandboxes/{made}").status == 204
    assert len(makers) == 1


def test_judge0_tokens(nodes):
    def submit(number):
        body = {"language_id": 71, "source_code": f"print({number}, 'é')"}
        return nodes[number % 3].call("POST", "/judge0/submissions?wait=true", body).json["token"]

    tokens = [submit(number) for number in range(5)]
    absent = tokens[1][:-12] + "0" * 12
    for node in nodes:
        assert node.call("GET", f"/judge0/submissions/{tokens[1]}").json["stdout"] == "1 é\n"
        assert node.call("GET", f"/judge0/submissions/{absent}").status == 404
        path = f"/judge0/submissions/batch?tokens={','.join([*tokens, absent, 'x'])}"
        rows = node.call("GET", path).json["submissions"]
        assert [row.get("stdout") for row in rows] == [f"{number} é\n" for number in range(5)] + [None] * 2
    assert [nodes[0].call("DELETE", f"/judge0/submissions/{tokens[1]}").status for _ in "ab"] == [200, 404]


def test_mcp(nodes):
    def ask(node, method, **params):
        return node.call("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json

    def use(node, name, **arguments):
        return ask(node, "tools/call", name=name, arguments=arguments)["result"]

    made = use(nodes[0], "create_sandbox")["structuredContent"]
    assert not use(nodes[1], "write_file", path="/tmp/a", content="hello", **made)["isError"]
    [file] = ask(nodes[2], "resources/read", uri=f"mayfly://sandbox/{made['sandbox_id']}/tmp/a")["result"][
        "contents"
    ]
    assert base64.b64decode(file["blob"]) == b"hello"
    assert use(nodes[2], "close_sandbox", **made)["content"][0]["text"] == "Closed."
