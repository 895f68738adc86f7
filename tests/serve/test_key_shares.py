"""What one key uses is never another's, and however much it asks for, the others keep their share."""

import contextlib
import os
import select
import time
from pathlib import Path

import pytest
from serve.harness import eventually
from serve.team import USUAL

MIB = 1 << 20
ASLEEP = {"code": "import time; time.sleep(600)", "timeout": 600}
SPIN = "while True: pass"
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))]
ONE_CORE = ["taskset", "--cpu-list", CORES[0]]
EMPTY_ZIP = "UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=="


def runs_of(pids):
    """For each process, the nanoseconds that it has run for."""
    runs = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            runs[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return runs


def count_wanting_a_core(pids):
    return sum(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "R" for pid in pids)


def once_quiet(team):
    def settled():
        before = runs_of(team.children())
        time.sleep(0.2)
        return before == runs_of(team.children()) and before

    return eventually(settled)


def use_every_pool(key):
    sample = {"code": "def f(): return 1", "test": "assert f() == 1"}
    tools = {"run_python": {"code": "1"}, "run_program": {"language": "python", "code": "1"}}
    calls = [
        ("/sandboxes", {}),
        ("/run_jupyter", {"cells": ["1"]}),
        *(
            (
                "/mcp",
                {
                    "jsonrpc": "2.0",
                    "id": 1,
                    "method": "tools/call",
                    "params": {"name": name, "arguments": given},
                },
            )
            for name, given in tools.items()
        ),
        ("/v1/exec", {"command": ["true"]}),
        ("/v1/run", {"code": "true", "language": "bash"}),
        ("/run_code", {"code": "1", "language": "python"}),
        (
            "/judge0/submissions?wait=true",
            {"language_id": 71, "source_code": "1", "additional_files": EMPTY_ZIP},
        ),
        ("/v1/check", {"problems": [sample]}),
        ("/v1/grade", {"samples": [sample], "strict": True}),
        ("/v1/grade", {"samples": [sample | {"test": "def test_f(): assert f() == 1\nimport pytest"}]}),
        ("/v1/run", {"code": "1"}),
    ]
    for path, body in calls:
        reply = key.call("POST", path, body)
        assert reply.status in (200, 201) and b'"isError":true' not in reply.body, (path, reply.body)


@pytest.mark.parametrize("first", ["default", "alice"])
def test_no_vm_runs_for_two_keys(serve_team, first):
    team = serve_team(grants=USUAL | {"default": {}})
    use_every_pool(team[first])
    theirs = once_quiet(team)
    use_every_pool(team["bob"])
    assert runs_of(theirs) == theirs
    bobs = {pid: run for pid, run in once_quiet(team).items() if pid not in theirs}
    use_every_pool(team[first])
    assert bobs and runs_of(bobs) == bobs and runs_of(theirs) != theirs


def test_idle_vms_are_bounded_over_all_keys_and_end_with_their_key(serve_team):
    names = [f"user{number}" for number in range(70)]
    team = serve_team(grants=USUAL | dict.fromkeys(names, {}), wrapper=ONE_CORE)
    for name in names:
        team[name].run("")
    eventually(lambda: len(team.children()) == team.metric('pool_vms{image="python",state="idle"}') == 64)
    reused = team.metric("vms_reused_total")
    team[names[0]].run("")
    team[names[-1]].run("")
    assert team.metric("vms_reused_total") == reused + 1
    team.reload(USUAL)
    eventually(lambda: not team.children())


@pytest.fixture
def begin():
    """begin(key, count, body) opens calls, which end with the test, and returns their connections."""
    with contextlib.ExitStack() as stack:
        yield lambda key, count, body=ASLEEP, path="/v1/run", headers=(): [
            stack.enter_context(contextlib.closing(key.send("POST", path, body, headers)))
            for _ in range(count)
        ]


def calls_of(team, name):
    return team.of(name, "calls_running"), team.of(name, "calls_queued")


def test_quotas_stop_only_their_own_key(serve_team, begin):
    grants = USUAL | {"alice": {"max_sandboxes": 1, "max_calls": 1}, "carol": {"max_calls": 0}}
    team = serve_team(grants=grants)
    alice, bob = team["alice"], team["bob"]
    paused = alice.create()
    paused.control("pause")
    running = alice.create()
    for refusal in (alice.call("POST", "/sandboxes"), paused.control("connect")):
        assert refusal.status == 429 and b"max_sandboxes" in refusal.body
    assert "max_sandboxes" in running.control("fork").json[0]["error"]["message"]
    assert bob.create() and bob.create() and running.kill() and paused.control("connect").status == 201

    begin(alice, 1)
    eventually(lambda: calls_of(team, "alice") == (1, 0))
    (waiting,) = begin(alice, 1, {"code": ""})
    eventually(lambda: calls_of(team, "alice") == (1, 1))
    assert bob.run("")["status"] == "ok" and calls_of(team, "alice") == (1, 1)
    submission = {"language_id": 71, "source_code": "1"}
    for path, body in {
        "/v1/run": {"code": ""},
        "/judge0/submissions": submission,
        "/judge0/submissions/batch": {"submissions": [submission]},
    }.items():
        refusal = team["carol"].call("POST", path, body)
        assert refusal.status == 429 and b"max_calls" in refusal.body
    team.reload(USUAL)
    assert waiting.getresponse().status == 200


def test_a_full_queue_and_full_places_leave_room_for_another_key(serve_team, begin):
    team = serve_team("-j", 4, "--max-queue", 6)
    alice, bob = team["alice"], team["bob"]
    running = begin(alice, 4)
    eventually(lambda: calls_of(team, "alice") == (4, 0))
    begin(alice, 6)
    eventually(lambda: calls_of(team, "alice") == (4, 6))
    submission = ("POST", "/judge0/submissions?wait=true", {"language_id": 71, "source_code": "1"})
    assert alice.call("POST", "/v1/run", ASLEEP).status == alice.call(*submission).status == 503
    assert bob.run("")["status"] == "ok" and bob.call(*submission).json["status"]["id"] == 3

    # His second call waits, and then has the first place that is free, ahead of her six older ones.
    begin(bob, 1)
    eventually(lambda: calls_of(team, "bob") == (1, 0))
    begin(bob, 1)
    eventually(lambda: calls_of(team, "bob") == (1, 1))
    running[0].close()
    running[1].close()
    eventually(lambda: calls_of(team, "bob") == (2, 0))
    assert calls_of(team, "alice") == (2, 6)


def flood_with_sandboxes(alice, begin):
    for _ in range(16):
        begin(alice, 1, {"code": SPIN}, "/execute", alice.create().headers)


def flood_with_short_calls(alice, begin):
    begin(
        alice,
        400,
        {"code": "import time\nend = time.process_time() + 0.02\nwhile time.process_time() < end: pass"},
    )


def flood_with_batches(alice, begin):
    slow = "import time\nend = time.process_time() + 0.05\nwhile time.process_time() < end: pass"
    begin(alice, 16, {"problem": {"test": "pass"}, "answers": [slow] * 500}, "/v1/grade")


@pytest.mark.alone
@pytest.mark.parametrize("flood", [flood_with_sandboxes, flood_with_short_calls, flood_with_batches])
def test_a_flood_gets_no_more_than_a_few_times_anothers_cpu(serve_team, begin, flood):
    """Left to the host's scheduler, her 16 or more VMs would have 16 times what his one has."""
    team = serve_team("--timeout", 600, wrapper=ONE_CORE)
    team["bob"].run("")
    idle = once_quiet(team)
    begin(team["bob"], 1, {"code": SPIN})
    (his,) = eventually(lambda: [pid for pid, run in runs_of(idle).items() if run > idle[pid] + 1e8])
    flood(team["alice"], begin)

    def let_him_run(seconds):
        goal = runs_of([his])[his] + seconds * 1e9
        eventually(lambda: runs_of([his])[his] > goal)
        return runs_of(team.children())

    before, after = let_him_run(0.15), let_him_run(0.3)
    used = {pid: run - before.get(pid, 0) for pid, run in after.items()}
    ratio = sum(used.values()) / used[his] - 1
    assert 0.3 < ratio < 6
    assert team["bob"].run("print(1)")["stdout"] == "1\n"


@pytest.mark.alone
@pytest.mark.skipif(len(CORES) < 2, reason="on one core, a key's share is all the cores")
def test_long_calls_run_on_only_their_keys_share_of_the_cores(serve_team, begin):
    """Turns overlap, so it goes by the fewest that run for more than a moment."""
    team = serve_team("--timeout", 600, wrapper=["taskset", "--cpu-list", ",".join(CORES[:2])])

    def spinners(count):
        def find():
            found = {pid for pid, run in runs_of(team.children()).items() if run > 3e8}
            return len(found) == count and found

        return eventually(find)

    def fewest_running(pids):
        return sorted(time.sleep(0.01) or count_wanting_a_core(pids) for _ in range(100))[15]

    begin(team["alice"], 4, {"code": SPIN})
    hers = spinners(4)
    eventually(lambda: fewest_running(hers) >= 2)
    begin(team["bob"], 1, {"code": SPIN})
    his = spinners(5) - hers
    eventually(lambda: fewest_running(hers) == 1)
    assert fewest_running(his) == 1


def test_a_sandbox_that_is_held_can_be_used_and_paused(serve_team):
    team = serve_team(wrapper=ONE_CORE)
    boxes = [team[name].create() for name in ("bob", "alice", "alice", "alice", "alice")]
    for box in boxes:
        box.value(f"import threading; x = 'kept'; threading.Thread(target=exec, args=[{SPIN!r}]).start()")

    def count_running():
        return count_wanting_a_core(team.children())

    eventually(lambda: count_running() == 2)
    assert [box.value("x") for box in boxes[1:]] == ["kept"] * 4
    eventually(lambda: count_running() == 2)
    assert [box.control("pause").status for box in boxes[1:4]] == [204] * 3
    assert [box.control("connect").status for box in boxes[1:4]] == [201] * 3
    boxes[0].kill()
    eventually(lambda: count_running() == 4)


def test_bodies_that_one_key_holds_do_not_refuse_anothers(serve_team):
    team = serve_team()
    alice, large = team["alice"], {"code": "#" * 16 * MIB}
    head = f"POST /v1/run HTTP/1.1\r\nX-API-Key: {alice.key}\r\nContent-Length: {256 * MIB}\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(team.socket()) for _ in range(4)]
        for piece in [head, *[bytes(MIB)] * 255]:
            for connection in connections:
                connection.sendall(piece)
        assert team["bob"].call("POST", "/sandboxes", large).status == 413  # so all of it was taken
        assert alice.call("POST", "/sandboxes", {"code": "#" * 8 * MIB}).status == 503


def test_replies_that_one_key_leaves_unread_do_not_delay_anothers(serve_team, begin):
    team = serve_team()
    box = team["alice"].create()
    box.value(f"open('large', 'wb').write(bytes({64 * MIB}))")
    with contextlib.ExitStack() as stack:
        for _ in range(17):
            download = stack.enter_context(
                contextlib.closing(team.send("GET", "/files?path=large", None, box.headers))
            )
            assert select.select([download.sock], [], [], 60)[0]
        (waiting,) = begin(team["alice"], 1, {"code": f"print('x' * {MIB // 2})"})
        eventually(lambda: team.audit(kind="run"))
        assert len(team["bob"].run(f"print('x' * {MIB // 2})")["stdout"]) == MIB // 2 + 1
        assert not select.select([waiting.sock], [], [], 0)[0]
    assert waiting.getresponse().status == 200
