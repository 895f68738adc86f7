"""A limit of the whole server that one key has filled stops that key, and leaves another its part."""

import pytest
from serve.harness import eventually
from serve.templates import Build, archive_of, step

LARGE = "#" * (32 << 20)
COPY = step("COPY", "file", "/file", filesHash="hash")


@pytest.fixture
def team(serve_team, tmp_path):
    return serve_team(environment={"MAYFLY_HOME": str(tmp_path / "home")})


def test_uploads(team):
    hers, his = Build(team["alice"], "app"), Build(team["bob"], "app")
    for number in range(4096):
        hers.offer(f"hash{number}")
    one_more = ("GET", f"/templates/{hers.template}/files/more")
    assert team["alice"].call(*one_more).status == 429
    assert his.upload("hash", archive_of(("file", b"his"))).start(COPY).end() is None

    # Her uploads end with her template, and her part is then free again while he fills the limit.
    team["alice"].call("DELETE", "/templates/app")
    hers, his = Build(team["alice"], "app"), Build(team["bob"], "app")
    for number in range(4096):
        his.offer(f"hash{number}")
    assert team["bob"].call("GET", f"/templates/{his.template}/files/more").status == 429
    assert hers.offer("hash")


def test_unfinished_builds(team):
    for number in range(1024):
        Build(team["alice"], f"app{number}")
    refusal = team["alice"].call("POST", "/v3/templates", {"name": "more"})
    assert refusal.status == 429 and b"maximum number of concurrent" in refusal.body
    assert Build(team["bob"], "app").start().end() is None


def test_builds_that_run_at_once(team):
    def begin(name, number):
        return Build(team[name], f"app{number}").start(step("RUN", f"echo begun{number}; sleep 600"))

    def await_line(build, start):
        eventually(lambda: any(line.startswith(start) for line in build.log()))

    for build in [begin("alice", number) for number in range(4)]:
        await_line(build, "begun")
    hers = begin("alice", 4)
    await_line(hers, "Waiting for a turn")
    assert Build(team["bob"], "short").start(step("RUN", "true")).end() is None

    await_line(begin("bob", 0), "begun")
    his = begin("bob", 1)
    await_line(his, "Waiting for a turn")
    team["bob"].call("DELETE", "/templates/app0")
    await_line(his, "begun")
    assert len(hers.log()) == 1


def submit(key, code, query="", **fields):
    return key.call("POST", f"/judge0/submissions{query}", {"language_id": 71, "source_code": code, **fields})


def test_judge0s_results(team):
    def finish(name, code):
        return submit(team[name], code, "?wait=true&fields=token").json["token"]

    def is_kept(name, token):
        return team[name].call("GET", f"/judge0/submissions/{token}?fields=token").status == 200

    his = finish("bob", "1")
    hers = [finish("alice", LARGE) for _ in range(17)]
    eventually(lambda: not is_kept("alice", hers[0]))
    assert is_kept("bob", his) and is_kept("alice", hers[-1])


def test_judge0s_unfinished_submissions(team):
    asleep = "import time; time.sleep(600)"
    team.reload({"root": {"role": "admin"}, "alice": {"max_calls": 1}, "bob": {}})
    assert submit(team["alice"], asleep, wall_time_limit=600).status == 201
    assert [submit(team["alice"], LARGE).status for _ in range(16)] == [201] * 15 + [503]
    assert submit(team["bob"], LARGE, "?wait=true&fields=status").json["status"]["id"] == 3
