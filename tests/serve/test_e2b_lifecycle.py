"""Creating, listing, pausing, copying and ending sandboxes, through E2B's own clients."""

import signal
import time

import e2b
import pytest
from serve.harness import Box, eventually


def listed(client, **options):
    pages, found = client.list(**options), []
    while pages.has_next:
        found += [each.sandbox_id for each in pages.next_items()]
    return found


def test_create_connect_and_kill(server, client):
    sandbox = client.create("base", timeout=100, metadata={"a": "b"}, memory_mb=128)
    info = sandbox.get_info()
    assert (info.state.value, info.metadata, info.memory_mb, info.template_id) == (
        "running",
        {"a": "b"},
        128,
        "base",
    )
    assert 100 <= (info.end_at - info.started_at).total_seconds() < 160
    sandbox.run_code("x = 1")
    assert client.connect(sandbox.sandbox_id).run_code("x").text == "1"
    assert sandbox.get_metrics()[0].mem_used > 0
    assert sandbox.is_running() and sandbox.kill()
    assert not sandbox.is_running() and not sandbox.kill()
    with pytest.raises(e2b.SandboxNotFoundException):
        client.connect(sandbox.sandbox_id)
    with pytest.raises(e2b.SandboxNotRunningException):
        sandbox.commands.run("true")


def test_bad_requests_to_create(server, client):
    for options, words in [
        ({"template": "no-such-image"}, "no-such-image"),
        ({"template": "../python"}, "image.s name"),
        ({"template": "base", "timeout": 86401}, "--max-life"),
        ({"template": "base", "memory_mb": 8192}, "--max-memory"),
        ({"template": "base", "network": {"allow_out": ["service.test"]}}, "service.test"),
    ]:
        with pytest.raises(e2b.SandboxException, match=words):
            client.create(**options)
    with pytest.raises(e2b.AuthenticationException):
        client.create("base", api_key="e2b_" + "0" * 40)
    assert listed(client) == []
    assert client.create("base", timeout=86400).is_running()


def test_a_repeated_create_makes_one_sandbox(server, client):
    first, second = (client.create("base", idempotency_key="once") for _ in range(2))
    assert listed(client) == [first.sandbox_id] == [second.sandbox_id]


def test_lists(server, client):
    odd = {"a b": "c&d=é+%"}
    made = [client.create("base", metadata=odd if n % 2 else {"n": str(n)}) for n in range(5)]
    ids = [each.sandbox_id for each in made]
    made[0].pause()
    assert listed(client, limit=2) == ids[::-1]
    assert listed(client, limit=2, order="asc") == ids
    assert listed(client, query=e2b.SandboxQuery(metadata=odd)) == [ids[3], ids[1]]
    assert listed(client, query=e2b.SandboxQuery(state=[e2b.SandboxState.PAUSED])) == [ids[0]]
    assert listed(client, query=e2b.SandboxQuery(started_after=made[3].get_info().started_at)) == [
        ids[4],
        ids[3],
    ]


def test_timeouts(server, client):
    doomed, spared = client.create("base"), client.create("base", timeout=100)
    spared.set_timeout(600)
    assert spared.get_info().end_at.timestamp() > time.time() + 400
    doomed.set_timeout(1)
    eventually(lambda: not doomed.is_running())
    assert listed(client) == [spared.sandbox_id]


def test_pause_on_timeout_and_resume_on_use(server, client):
    sandbox = client.create("base", lifecycle={"on_timeout": "pause", "auto_resume": True})
    sandbox.run_code("x = 7")
    sandbox.set_timeout(4)
    eventually(lambda: sandbox.get_info().state.value == "paused")
    assert sandbox.run_code("x").text == "7"


def test_pause_keeps_everything(sandbox, server):
    context = sandbox.create_code_context()
    sandbox.run_code("import random; random.seed(1); x = [1]")
    sandbox.run_code("y = 2", context=context)
    sandbox.files.write("file", "three")
    handle = sandbox.commands.run("cat", background=True, stdin=True, timeout=0)
    handle.disconnect()

    assert sandbox.pause() and not sandbox.pause()
    assert not sandbox.is_running()
    with pytest.raises(e2b.TimeoutException, match="paused"):
        sandbox.run_code("x")
    sandbox.connect()

    assert sandbox.run_code("x, random.random()").text == "([1], 0.13436424411240122)"
    assert sandbox.run_code("y", context=context).text == "2"
    assert sandbox.files.read("file") == "three"
    assert abs(float(sandbox.run_code("import time; time.time()").text) - time.time()) < 60
    again = sandbox.commands.connect(handle.pid)
    sandbox.commands.send_stdin(handle.pid, "four")
    sandbox.commands.close_stdin(handle.pid)
    assert again.wait().stdout == "four"
    sandbox.kill()
    assert not list(server.saved.glob(f"{sandbox.sandbox_id}*"))


def test_a_paused_sandbox_expires_only_if_asked(sandbox, server):
    sandbox.pause()
    assert server.call("GET", f"/sandboxes/{sandbox.sandbox_id}").json["expiresAt"] is None
    reply = server.call(
        "PUT", f"/sandboxes/{sandbox.sandbox_id}/paused-retention", {"pausedRetentionSeconds": 1}
    )
    assert reply.status == 204
    eventually(lambda: not list(server.saved.glob(f"{sandbox.sandbox_id}*")))


def test_forks_share_a_past_and_nothing_else(sandbox):
    sandbox.run_code("import os, random; x = ['before']")
    family = [sandbox, *sandbox.fork(count=4)]
    for number, member in enumerate(family):
        member.run_code(f"x.append({number}); open('mine', 'a').write('{number}')")
    assert [member.run_code("x").text for member in family] == [f"['before', {n}]" for n in range(5)]
    assert [member.files.read("mine") for member in family] == list("01234")
    for draw in ("random.random()", "os.urandom(16)"):
        assert len({member.run_code(draw).text for member in family}) == 5
    sandbox.kill()
    family[1].pause()
    assert family[1].fork()[0].run_code("x").text == "['before', 1]"


def test_snapshots_outlive_their_sandbox(serve, client):
    server = serve()
    sandbox = client.create("base", envs={"A": "1"})
    sandbox.run_code("import os; x = 'then'")
    snapshot = sandbox.create_snapshot(name="start")
    sandbox.run_code("x = 'now'")
    assert [each.names for each in sandbox.list_snapshots().next_items()] == [["start"]]
    sandbox.kill()
    server.stop(signal.SIGKILL)
    server.start()

    copy = client.create(snapshot.snapshot_id, envs={"B": "2"})
    assert client.create("start").run_code("x").text == "then"
    assert client.delete_snapshot(snapshot.snapshot_id) and not client.delete_snapshot(snapshot.snapshot_id)
    copy.pause()
    assert copy.connect().run_code("x + os.environ['A'] + os.environ['B']").text == "then12"


def test_a_cell_runs_on_through_a_snapshot_and_a_pause(server):
    box = server.create()
    code = "import os, time\nprint(1)\nwhile not os.path.exists('go'): time.sleep(0.01)\nx = 'finished'"
    connection, response = box.begin(code)
    fork = Box(server, box.control("fork").json[0]["sandbox"])
    assert box.control("pause").status == 204
    assert b"the sandbox was paused" in response.read()
    connection.close()
    assert box.control("connect").status == 201
    for each in (box, fork):
        each.call("POST", "/files?path=go", b"x")
        assert each.value("x") == "finished"


def test_idle_pause_is_invisible_and_the_timeout_still_holds(serve):
    server = serve("--idle-pause", 0.3)
    box = server.create()
    assert box.value("import time; x = 5; time.sleep(1); x") == "5"
    eventually(lambda: box.info().json["state"] == "paused")
    assert server.metric('sandboxes{state="running"}') == 0
    assert box.value("x") == "5"
    assert box.control("timeout", {"timeout": 2}).status == 204
    eventually(lambda: box.info().status == 404)
    eventually(lambda: not list(server.saved.glob(f"{box.id}*")))


def test_max_life_cannot_be_stretched(serve):
    server = serve("--max-life", 1)
    box = server.create()
    eventually(lambda: box.control("timeout", {"timeout": 1}).status == 404)


def test_the_number_of_sandboxes_is_limited(serve):
    server = serve("--max-sandboxes", 2)
    first = server.create()
    forks = first.control("fork", {"count": 2}).json
    assert "sandbox" in forks[0] and forks[1]["error"]["code"] == 429
    refusal = server.call("POST", "/sandboxes", {})
    assert refusal.status == 429 and "--max-sandboxes" in refusal.json["message"]
    first.control("pause")
    third = server.create()
    assert first.control("connect").status == 429
    third.kill()
    assert first.control("connect").status == 201
