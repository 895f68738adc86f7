"""What a build of an earlier commit stores, this one opens, once the earlier installation is gone."""

import json

import pytest
from serve.harness import Server, eventually
from serve.nodes import Group, assert_unavailable, states, through
from serve.ports import Site
from serve.team import Team, key_of
from serve.templates import Build, step


def test_paused_sandboxes_and_snapshots(installation, tmp_path):
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        box = server.create()
        box.value("import subprocess; x = 'kept'; cat = subprocess.Popen('cat', stdin=-1, stdout=-1)")
        assert box.call("POST", "/files?path=note", b"written").status == 200
        assert box.control("snapshots", {"name": "before"}).status == 201
        assert server.stop() == 0
        installation.upgrade()
        server.start()

        for each in (box, server.create(templateID="before")):
            assert each.value("x + cat.communicate(b'!')[0].decode()") == "kept!"
            assert each.call("GET", "/files?path=note").body == b"written"
            assert each.value("import wave; subprocess.getoutput('python3 -c \"print(6 * 7)\"')") == "42"
        refusal = box.call("POST", "/execute", {"code": "x=1", "language": "bash"})
        assert refusal.status == 200 or b"an earlier Mayfly" in refusal.body
        assert box.control("pause").status == 204
        assert box.control("connect").status == 201
        assert box.value("x") == "kept"
    finally:
        server.close()


@pytest.mark.parametrize("installation", ["88452d1ce547"], indirect=True)
def test_a_sandbox_that_cannot_take_connections_says_why(installation, tmp_path):
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        box = server.create()
        assert server.stop() == 0
        installation.upgrade()
        server.start()
        reply = Site(box).call(by_headers=True)
        assert reply.status == 501 and "saved by an earlier release" in reply.json["message"]
        assert box.value("6 * 7") == "42"
    finally:
        server.close()


@pytest.mark.parametrize("installation", ["28c84f36b81a"], indirect=True)
def test_templates(installation, tmp_path):
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        written = step("RUN", "echo -n kept >note")
        plain = Build(server, "plain:one").start(written)
        started = Build(server, "started").start(written, startCmd="sleep 1234", readyCmd="true")
        assert [plain.end(), started.end()] == [None, None]
        log = started.log()
        assert server.stop() == 0
        installation.upgrade()
        server.start()

        assert started.log() == log
        assert Build(server, "child").start(fromImage="", fromTemplate="started").end() is None
        code = "import subprocess; open('note').read() + subprocess.getoutput('pgrep -cx sleep')"
        found = [server.create(templateID=name).value(code) for name in ("plain:one", "started", "child")]
        assert found == ["kept0", "kept1", "kept1"]
    finally:
        server.close()


@pytest.mark.parametrize("installation", ["48deff5db13b"], indirect=True)
def test_what_a_key_owns(installation, tmp_path):
    team = Team(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        alice = team["alice"]
        box = alice.create()
        assert alice.call("POST", "/secrets", {"name": "kept", "value": "value"}).status == 201
        paths = (f"/sandboxes/{box.id}", f"/templates/{Build(alice, 'kept').template}", "/secrets/kept")
        assert team.stop() == 0
        installation.upgrade()
        team.start()
        for name, status in {"alice": 200, "bob": 404}.items():
            assert [team[name].call("GET", path).status for path in paths] == [status] * 3
    finally:
        team.close()


def test_the_heir_of_the_one_key(command, tmp_path):
    """The file is written here as its first release wrote it."""
    server = Server(command, tmp_path, key=key_of("old"))
    try:
        assert server.call("POST", "/secrets", {"name": "kept", "value": "value"}).status == 201
    finally:
        server.close()
    (server.state / "heir").write_text("bob")
    team = Team(command, tmp_path)
    try:
        assert [team[name].call("GET", "/secrets/kept").status for name in ("alice", "bob")] == [404, 200]
    finally:
        team.close()


@pytest.mark.parametrize("installation", ["48deff5db13b"], indirect=True)
def test_what_nodes_remember(installation, tmp_path):
    with Group(installation.command, tmp_path) as group:
        a, b = group.start("ab", environment=installation.environment)
        for name in ("kept", "deleted"):
            eventually(
                lambda name=name: b.call("POST", "/secrets", {"name": name, "value": "v"}).status == 201
            )
        assert b.create().control("snapshots", {"name": "saved"}).status == 201
        assert b.stop() == 0
        assert a.call("DELETE", "/secrets/deleted").status == 204
        assert a.stop() == 0
        installation.upgrade()

        # With a DNS name that leads only to itself, b knows of a from its files alone.
        flags = b.flags
        b.flags = [*flags[: flags.index("--peers")], "--peers", "127.0.0.1"]
        b.start()
        assert set(states(b)) == {"a", "b"}
        assert_unavailable(b.call("GET", "/secrets/deleted"), "heard from a")
        assert b.stop() == 0

        # With any other node to talk to, a goes on, and knows of b's snapshot from its files alone.
        port = group.reserve_port()
        a.flags = [*a.flags, "--peers", f"c=http://127.0.0.1:{port}"]
        a.start()
        assert_unavailable(a.call("GET", "/secrets/kept"), "may have missed")
        group.add(port, "--node", "c", "--peers", f"a={a.url}", environment=installation.environment)
        eventually(lambda: a.call("GET", "/secrets/kept").status == 200)
        assert_unavailable(a.call("POST", "/sandboxes", {"templateID": "saved"}), "the node b")
        b.flags = flags
        b.start()
        eventually(lambda: b.call("GET", "/secrets/kept").status == 200)
        assert b.call("GET", "/secrets/deleted").status == 404


@pytest.mark.parametrize("installation", ["48deff5db13b"], indirect=True)
def test_nodes_that_are_upgraded_one_at_a_time(installation, command, tmp_path):
    with Group(installation.command, tmp_path) as group:
        old, new = group.start("ab", environment=installation.environment)
        assert new.stop() == 0
        new.command = command
        new.start()
        group.await_all(old, new)
        for name, maker, user in [("up", old, new), ("down", new, old)]:
            secret = {"name": name, "value": "v"}
            eventually(
                lambda maker=maker, secret=secret: maker.call("POST", "/secrets", secret).status == 201
            )
            assert user.call("GET", f"/secrets/{name}").status == 200
            assert through(user, maker.create()).value("6 * 7") == "42"


def test_images(installation, tmp_path):
    (tmp_path / "mine.py").write_text("WORD = 'kept'")
    added = "mine.py:/usr/lib/python3.13/site-packages/mine.py"
    installation.mayfly("image", "build", "mine", "--add", added, "--preload", "mine")
    installation.upgrade()
    code = "import sys; print(sys.modules['mine'].WORD)"
    assert installation.mayfly("run", "--image", "mine", "-c", code) == "kept\n"


def test_results_that_were_cut_short(installation, tmp_path):
    rows = [{"code": f"x = {number}", "test": "assert x % 2"} for number in range(4)]
    (tmp_path / "samples").write_text("".join(json.dumps(row) + "\n" for row in rows))
    results = tmp_path / "results"
    installation.mayfly("grade", "samples", "-o", "results")
    kept = "".join(results.read_text().splitlines(True)[:2])
    results.write_text(kept)
    installation.upgrade()
    installation.mayfly("grade", "samples", "-o", "results", "--resume")
    assert results.read_text().startswith(kept)
    assert [json.loads(line)["passed"] for line in results.read_text().splitlines()] == [False, True] * 2
