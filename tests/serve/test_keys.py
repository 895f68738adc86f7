"""The keys file, its reloading, and what becomes of things whose key has gone."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import e2b
import pytest
from serve.harness import KEY, Box, eventually
from serve.ports import Site
from serve.team import USUAL, key_of, keys_text, with_key
from serve.templates import Build

SECRET = "never-repeat-this"
GOOD = json.dumps({"name": "alice", "key": SECRET})


def line(**fields):
    return json.dumps({"name": "bob", "key": SECRET + "2"} | fields)


def status_of(server, key):
    return with_key(server, key).call("GET", "/v2/sandboxes").status


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (line(name="alice"), "the same name as line 1"),
        (line(key=SECRET), "the same key as line 1"),
        (line(key=KEY), "the same key as --api-key"),
        (line(key=""), "the key is empty"),
        (line(key=None), '"key"'),
        (line(key=12345), '"key" must be a string'),
        *((line(key=SECRET + end), '"key" must be') for end in (" ", "\n", "é", "\0")),
        (line(name=None), '"name"'),
        *((line(name=name), '"name" must be 1 to 63') for name in ("", "..", 'a"b', "a/b", "é", SECRET * 4)),
        (line(**{SECRET: 1}), "field 3 is unknown"),
        (line()[:-1] + ', "key": "other"}', '"key" is given twice'),
        *((line(role=role), '"role" must be') for role in (SECRET, "Admin", "", True)),
        *((line(max_calls=count), '"max_calls" must be a whole number') for count in (-1, 1.5, SECRET)),
        (line(max_sandboxes="3"), '"max_sandboxes" must be a whole number'),
        (line(max_paused_mib=[]), '"max_paused_mib" must be a whole number'),
        *((text, "one JSON object") for text in (SECRET, line()[:-1], line() + ",", f"[{line()}]", "\0")),
    ],
)
def test_a_bad_line_is_named_and_never_repeated(command, tmp_path, second, cause):
    (tmp_path / "keys").write_text(f"{GOOD}\n\n{second}\n")
    flags = ["--keys", tmp_path / "keys", "--api-key", KEY, "--no-state", "--listen", "127.0.0.1:0"]
    done = subprocess.run([command, "serve", *flags], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "line 3: " in done.stderr and cause in done.stderr
    assert SECRET not in done.stderr + done.stdout


def test_a_file_that_cannot_serve_does_not_open_the_server_to_all(command, tmp_path):
    (tmp_path / "empty").write_text("\n")
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"empty": "holds no key", "pipe": "regular file", "absent": "No such file"}.items():
        flags = ["--keys", tmp_path / name, "--no-state", "--listen", "127.0.0.1:0"]
        done = subprocess.run([command, "serve", *flags], capture_output=True, text=True, timeout=60)
        assert done.returncode == 2 and cause in done.stderr


def test_files_that_were_joined_are_read_and_utf16_is_named(serve_team):
    team = serve_team()
    assert "reloaded" in team.reload(f"\ufeff{keys_text(USUAL)}\ufeff{line(name='joined')}\r\n\ufeff")
    assert status_of(team, SECRET + "2") == 200
    for number, encoding in enumerate(("utf-16-le", "utf-16-be"), 1):
        team.keys.write_text("\ufeff" + keys_text(USUAL), encoding=encoding)
        team.process.send_signal(signal.SIGHUP)
        eventually(lambda number=number: team.stderr.count("save it as UTF-8") >= number)


def test_a_file_from_windows_is_read_and_a_key_is_taken_in_every_form(serve_team):
    team = serve_team()
    path = f"/sandboxes/{team['bob'].create().id}"
    assert "reloaded" in team.reload(
        "\ufeff" + keys_text(USUAL).replace("\n", " \r\n\r\n") + line(name="last")
    )
    assert status_of(team, SECRET + "2") == 200
    for name, status in {"bob": 200, "alice": 404, "nobody": 401}.items():
        key, bare = key_of(name), with_key(team, None)
        assert bare.call("GET", f"{path}?key={key}").status == status
        for header in ({"X-Auth-Token": key}, {"Authorization": f"Bearer {key}"}):
            assert bare.call("GET", path, None, header).status == status


def test_api_key_may_be_repeated_and_joined_with_a_file(serve, serve_team):
    server = serve("--api-key", "old-secret", "--api-key", "new-secret", key="ignored")
    server.key = "old-secret"
    assert with_key(server, "new-secret").call("GET", f"/sandboxes/{server.create().id}").status == 200
    assert status_of(server, "ignored") == 401
    assert b"secret" not in Path(f"/proc/{server.process.pid}/cmdline").read_bytes()

    team = serve_team("--api-key", KEY)
    box = with_key(team, KEY).create()
    team.reload(USUAL)
    assert (box.info().status, team["alice"].call("GET", f"/sandboxes/{box.id}").status) == (200, 404)


def test_sighup_reloads_and_a_broken_file_keeps_the_old_keys(serve_team):
    team = serve_team()
    box = team["alice"].create()
    (team.folder / "audit").rename(team.folder / "rotated")
    said = team.reload(f"{keys_text({'carol': {}})}{SECRET}\n")
    assert "line 2" in said and "stay as they were" in said and SECRET not in said
    assert [status_of(team, key_of(name)) for name in ("alice", "carol")] == [200, 401]
    assert (team.metric("keys_file_broken"), team.metric("keys_file_failures_total")) == (1, 1)
    assert "holds no key" in team.reload("")

    team.reload(USUAL | {"alice": {"key": SECRET}, "carol": {}})
    assert [status_of(team, key_of(name)) for name in ("alice", "carol")] == [401, 200]
    assert team.metric("keys_file_broken") == 0
    assert with_key(team, SECRET).call("GET", f"/sandboxes/{box.id}").status == 200 and box.value("1") == "1"
    assert [each["key"] for each in team.audit(kind="cell")] == ["alice"]


def test_without_a_file_to_read_again_sighup_stops_the_server(command):
    words = [command, "serve", "--no-state", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0


def test_a_swapped_link_is_noticed_without_a_signal(serve, tmp_path):
    def publish(version, grants):
        """As a kubelet updates a mounted Secret."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "keys").write_text(keys_text(grants))
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("..1", USUAL)
    (tmp_path / "keys").symlink_to("..data/keys")
    server = serve("--keys", tmp_path / "keys", key=key_of("root"))
    publish("..2", {"root": USUAL["root"], "carol": {}})
    shutil.rmtree(tmp_path / "..1")
    eventually(lambda: status_of(server, key_of("carol")) == 200)
    assert status_of(server, key_of("alice")) == 401 and server.metric("keys_file_reloads_total") == 1


def test_a_removed_key_opens_nothing_and_loses_nothing(serve_team):
    team = serve_team()
    site = Site.start(team["alice"])
    box = site.box
    box.value("x = 'kept'")
    waiting = "import os, time; print(flush=True)\nwhile not os.path.exists('go'): time.sleep(0.01)\n'done'"
    connection, response = box.begin(waiting)

    said = team.reload({name: USUAL[name] for name in ("bob", "root")})
    assert re.search(r'"alice" has no key.* kept .*: 1\)', said)
    refusal = box.call("POST", "/execute", {"code": "1"})
    assert refusal.status == 401 and b"was removed" in refusal.body
    assert box.info().status == 401 and team["bob"].call("GET", f"/sandboxes/{box.id}").status == 404
    assert site.call(headers={"e2b-traffic-access-token": box.access["trafficAccessToken"]}).status == 403

    admins = Box(team, team.call("POST", f"/sandboxes/{box.id}/connect").json)
    assert admins.call("POST", "/files?path=go", b"").status == 200
    with contextlib.closing(connection):
        assert b"done" in response.read()
    assert admins.value("x") == "kept"
    assert site.call(headers={"e2b-traffic-access-token": admins.access["trafficAccessToken"]}).status == 200

    assert team.stop() == 0
    team.start()
    assert team.stderr.count('"alice" has no key') == 2
    team.reload(USUAL)
    assert box.value("x") == "kept" and site.call().status == 200


def test_what_the_one_key_stored_is_not_lost_to_a_keys_file(serve, tmp_path):
    server = serve(environment={"MAYFLY_HOME": str(tmp_path / "home")})
    box, template = server.create(), Build(server, "old").template
    box.value("x = 'kept'")
    box.control("snapshots", {"name": "saved"})
    assert server.stop() == 0
    # As the first version of a template's record had it. tests/serve/records has those of sandboxes.
    path = server.state / "templates" / template / "record"
    record = json.loads(path.read_text())
    assert (record.pop("owner"), record["version"]) == ("default", 2)
    path.write_text(json.dumps(record | {"version": 1}))

    def restart_with(*names):
        (tmp_path / "keys").write_text(keys_text({name: USUAL.get(name, {}) for name in names}))
        server.flags, server.key = ["--keys", str(tmp_path / "keys")], key_of("root")
        server.start()
        paths = (f"/sandboxes/{box.id}", "/templates/old", "/templates/aliases/saved")
        views = {name: with_key(server, key_of(name)) for name in names}
        return {name for name in names if all(views[name].call("GET", each).status == 200 for each in paths)}

    assert restart_with("root", "alice") == {"alice"} and box.value("x") == "kept"
    assert re.search(r'"alice" took the place of the one key.*: 3\)', server.stderr) and server.stop() == 0
    assert restart_with("root", "alice", "bob") == {"alice"} and server.stop() == 0
    assert restart_with("root", "bob") == set()
    assert (
        re.search(r'"default" has no key. What it owns is kept.*: 3\)', server.stderr) and server.stop() == 0
    )
    assert restart_with("root", "alice", "default") == {"default"} and box.value("x") == "kept"
    assert server.stop() == 0 and restart_with("root", "alice") == set()


def test_what_an_heir_inherited_counts_towards_its_quotas(serve, tmp_path):
    server = serve()
    old = server.create()
    old.value("import os; x = os.urandom(16 << 20)")
    assert server.stop() == 0
    grant = {"key": KEY, "max_sandboxes": 2, "max_paused_mib": 30}
    (tmp_path / "keys").write_text(keys_text({"alice": grant}))
    server.flags = ["--keys", str(tmp_path / "keys")]
    server.start()
    new = server.create()
    new.value("import os; x = os.urandom(16 << 20)")
    assert old.control("connect").status == 201
    assert server.call("POST", "/sandboxes").status == 429
    assert old.control("fork").json[0]["error"]["code"] == 429
    assert new.control("pause").status == old.control("snapshots").status == 507
    old.kill()
    assert new.control("pause").status == 204


def test_what_is_stored_without_the_keys_file_does_not_go_to_an_earlier_heir(serve_team):
    team = serve_team(grants={"root": USUAL["root"], "alice": {}})
    assert team.stop() == 0
    with_file, team.flags = team.flags, []
    team.start()
    path = f"/sandboxes/{team.create().id}"
    assert '"alice" no longer has' in team.stderr and team.stop() == 0
    team.flags = with_file
    team.start()
    assert [team[name].call("GET", path).status for name in ("root", "alice")] == [200, 404]


def test_removing_the_default_key_hands_nothing_to_the_one_that_remains(serve_team):
    rest = {"root": {"role": "admin"}, "bob": {}}
    team = serve_team(grants=rest | {"default": {}})
    path = f"/sandboxes/{team['default'].create().id}"
    team.reload(rest)
    assert [team[name].call("GET", path).status for name in rest] == [200, 404]
    assert team.stop() == 0
    team.start()
    assert [team[name].call("GET", path).status for name in rest] == [200, 404]


def test_owners_outlive_a_restart_and_a_damaged_record(serve_team):
    team = serve_team()
    whole, damaged = team["alice"].create(), team["alice"].create()
    template = Build(team["alice"], "kept").template
    team.reload(USUAL | {"default": {}})
    assert team.stop() == 0
    with (team.saved / f"{damaged.id}.record").open("a") as record:
        record.write("more")
    team.start()
    for name, statuses in {"alice": [200, 500, 200], "bob": [404] * 3, "default": [404] * 3}.items():
        paths = (f"/sandboxes/{whole.id}", f"/sandboxes/{damaged.id}", f"/templates/{template}")
        assert [team[name].call("GET", path).status for path in paths] == statuses


def test_the_audit_log_and_the_metrics_name_the_key(serve_team):
    team = serve_team("--allow", "allowed.test")
    team["alice"].run("while True: pass", timeout=0.05)
    team["alice"].run("import socket; socket.getaddrinfo('denied.test', 80)")
    team["bob"].run("x = b'x' * (1 << 30)", memory_mib=64)
    team["bob"].create().value("1")
    assert [(each["key"], each["status"]) for each in team.audit()] == [
        ("alice", "timeout"),
        ("alice", "error"),
        ("bob", "memory_limit"),
        ("bob", "ok"),
    ]
    assert "e2b_" not in (team.folder / "audit").read_text()

    def counts(name):
        text = team[name].call("GET", "/metrics").body.decode()
        return {key: float(value) for key, value in re.findall(r"^mayfly_(\S+) (\S+)$", text, re.MULTILINE)}

    everything, bobs = counts("scraper"), counts("bob")
    for series in (
        'executions_total{kind="run",status="timeout"}',
        'key_executions_total{key="alice",kind="run",status="timeout"}',
        'key_executions_total{key="bob",kind="run",status="memory_limit"}',
        'key_sandboxes_running{key="bob"}',
        'sandbox_seconds_count{step="create"}',
    ):
        assert everything[series] == 1
    assert (
        everything["denied_connections_total"] == everything['key_denied_connections_total{key="alice"}'] > 0
    )
    assert bobs == {series: count for series, count in everything.items() if 'key="bob"' in series}
    assert counts("root").keys() == everything.keys()
    lines = team.call("GET", "/metrics").body.decode().splitlines()
    assert sum(not each.startswith("#") for each in lines) == len(everything)  # no series is there twice


def test_a_sole_key_reads_all_the_metrics(serve_team):
    team = serve_team(grants={"root": {}, "scraper": {"role": "metrics"}})
    team.run("")
    assert team.metric("executions_total") == 1


def test_clients_work_with_their_own_keys(serve_team, command):
    team = serve_team()
    mine = e2b.Sandbox.create(api_key=key_of("alice"))
    bobs = team["bob"].create()
    assert mine.commands.run("echo hi").stdout == "hi\n"
    with pytest.raises(e2b.NotFoundException):
        e2b.Sandbox.connect(mine.sandbox_id, api_key=key_of("bob"))
    assert not e2b.Sandbox.kill(mine.sandbox_id, api_key=key_of("bob")) and mine.is_running()

    def listed(name):
        environment = os.environ | {"MAYFLY_URL": team.url, "MAYFLY_API_KEY": key_of(name)}
        table = subprocess.check_output([command, "sandbox", "list"], env=environment, text=True)
        return [row.split()[:2] for row in table.splitlines()]

    assert listed("bob") == [["ID", "OWNER"], [bobs.id, "bob"]]
    assert listed("root") == [["ID", "OWNER"], [mine.sandbox_id, "alice"], [bobs.id, "bob"]]
