"""The quota of disk for paused sandboxes and snapshots never costs a sandbox its state."""

from pathlib import Path

import pytest
from serve.harness import eventually
from serve.team import USUAL
from serve.templates import Build

MIB = 1 << 20


def holding(server, mib, **fields):
    box = server.create(**fields)
    box.value(f"import os; x = os.urandom({mib * MIB})")
    return box


def bytes_on_disk(server):
    """A saved VM has holes."""
    return sum(min(each.st_size, each.st_blocks * 512) for each in map(Path.stat, server.saved.glob("*.vm")))


@pytest.mark.parametrize("whose", ["--max-paused-mib", "max_paused_mib"])
def test_a_save_over_the_quota_is_refused_and_the_sandbox_lives_on(serve_team, whose):
    is_servers = whose.startswith("--")
    team = serve_team(whose, 30) if is_servers else serve_team(grants=USUAL | {"alice": {whose: 30}})
    first, second = holding(team["alice"], 16), holding(team["alice"], 16)
    assert first.control("pause").status == 204
    for refusal in (second.control("pause"), second.control("snapshots"), first.control("snapshots")):
        assert refusal.status == 507 and f"{whose} of 30 MiB" in refusal.json["message"]
    assert second.info().json["state"] == "running" and second.value("len(x)") == str(16 * MIB)
    assert team.metric("pauses_refused_total") == 3
    assert 16 * MIB < team.metric("paused_bytes") == team.of("alice", "paused_bytes") == bytes_on_disk(team)
    assert "sandbox" in second.control("fork").json[0]
    assert holding(team["bob"], 16).control("pause").status == (507 if is_servers else 204)

    # Its new save takes the place of its last.
    assert (first.control("connect").status, first.control("pause").status) == (201, 204)
    first.kill()
    snapshot = second.control("snapshots").json["snapshotID"]
    assert second.control("pause").status == 507
    team.call("DELETE", f"/templates/{snapshot}")
    assert second.control("pause").status == 204
    team.kill_all()
    assert team.metric("paused_bytes") == bytes_on_disk(team) == 0


def test_automatic_pauses_wait_for_room_and_a_shutdown_does_not(serve):
    server = serve("--max-paused-mib", 1, "--idle-pause", 0.3)
    boxes = [holding(server, 4), holding(server, 4, timeout=0.3, autoPause=True)]
    eventually(lambda: all(f"{box.id}, which goes on running" in server.stderr for box in boxes))
    assert [box.info().json["state"] for box in boxes] == ["running"] * 2
    assert server.stop() == 0
    server.start()
    assert server.metric("paused_bytes") == bytes_on_disk(server) > server.metric("paused_limit_bytes") == MIB
    assert [box.control("connect").status for box in boxes] == [201] * 2
    assert [box.value("len(x)") for box in boxes] == [str(4 * MIB)] * 2


def test_a_start_commands_snapshot_counts_until_its_template_is_deleted(serve_team, tmp_path):
    grants = USUAL | {"alice": {"max_paused_mib": 30}}
    team = serve_team(grants=grants, environment={"MAYFLY_HOME": str(tmp_path / "home")})
    alice = team["alice"]

    def build(key):
        hold = f"import os, time; x = os.urandom({16 * MIB}); open('/tmp/whole', 'w'); time.sleep(600)"
        return Build(key, "app").start(startCmd=f'python3 -c "{hold}"', readyCmd="test -e /tmp/whole").end()

    assert build(alice) is None
    used = team.of("alice", "paused_bytes")
    reason = build(alice)["message"]
    assert "max_paused_mib of 30 MiB" in reason and "template" in reason
    assert 16 * MIB < used == team.of("alice", "paused_bytes") == bytes_on_disk(team)
    assert team.metric("snapshots") == 1 and team.of("alice", "sandboxes_running") == 0
    assert alice.create(templateID="app").call("GET", "/files?path=/tmp/whole").status == 200
    assert build(team["bob"]) is None

    assert alice.call("DELETE", "/templates/app").status == 204
    eventually(lambda: team.of("alice", "paused_bytes") == 0)
    assert build(alice) is None
