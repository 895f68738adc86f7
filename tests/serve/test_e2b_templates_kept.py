"""Tags, lists and deletion, and what is left of templates after a restart or a crash."""

import signal
import subprocess

import pytest
from e2b import SandboxException, Template, TemplateException
from e2b_code_interpreter import Sandbox
from serve.harness import eventually, is_alive
from serve.templates import Build, build, on_python, serve_builder, step  # noqa: F401


def saying(word):
    return on_python().run_cmd(f"echo -n {word} >word")


def word_of(template):
    return Sandbox.create(template).files.read("word")


def pages(paginator):
    return [paginator.next_items() for _ in iter(lambda: paginator.has_next, False)]


def test_tags_and_lists(serve_builder):  # noqa: F811
    server = serve_builder()
    one, _ = build(saying("one"), "App")
    two, _ = build(saying("two"), "app:V2", tags=["next"])
    assert one.template_id == two.template_id and two.tags == ["v2", "next"]
    names = "app", one.template_id, "app:default", f"app:{two.build_id}", "APP:v2", f"{one.template_id}:next"
    assert list(map(word_of, names)) == ["one"] * 3 + ["two"] * 3

    assert Template.assign_tags("app:v2", ["default", "stable"]).build_id == two.build_id
    assert Template.assign_tags(f"app:{one.build_id}", "stable").tags == ["stable"]
    Template.remove_tags("app", ["next"])
    tags = {tag.tag: tag.build_id for tag in Template.get_tags("app")}
    assert tags == {"default": two.build_id, "v2": two.build_id, "stable": one.build_id}
    assert [word_of("app"), word_of("app:stable")] == ["two", "one"]
    assert Template.exists("app:stable") and not Template.exists("app:next")
    with pytest.raises(SandboxException, match="tag 'next' does not exist"):
        Sandbox.create("app:next")
    for refused in (
        lambda: Template.remove_tags("app", "default"),
        lambda: Template.assign_tags("app:absent", "tag"),
        lambda: Template.assign_tags("app", one.build_id),
        lambda: Template.get_tags("absent"),
    ):
        with pytest.raises(TemplateException, match="40[04]"):
            refused()

    unfinished = Build(server, "app")
    assert (
        "does not exist"
        in server.call("POST", "/sandboxes", {"templateID": f"app:{unfinished.id}"}).json["message"]
    )
    builds = pages(Template.list_builds("app", limit=2))
    assert [[each.build_id for each in page] for page in builds] == [
        [unfinished.id, two.build_id],
        [one.build_id],
    ]
    assert [each.tags for each in Template.list_builds("app", tags=["stable"]).next_items()] == [["stable"]]
    assert len(Template.list_builds("app", statuses=["ready"]).next_items()) == 2
    Build(server, "other")
    assert [[each.names for each in page] for page in pages(Template.list(limit=1))] == [
        [["other"]],
        [["app"]],
    ]
    info = Template.get_info("app")
    assert (info.default_build.build_id, info.build_count, info.spawn_count) == (two.build_id, 3, 8)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_templates_outlive_their_server(serve_builder, how):  # noqa: F811
    server = serve_builder()
    build(saying("plain"), "kept:plain")
    build(saying("started").set_start_cmd("exec sleep 999", "pgrep -x sleep"), "kept")
    Template.assign_tags("kept:plain", "moved")
    waiting = Build(server, "kept").upload("hash", b"unused")
    running = Build(server, "kept").start(step("RUN", "echo begun; sleep 999"))
    starting = Build(server, "kept").start(startCmd="echo begun", readyCmd="false")
    eventually(lambda: "begun" in running.log() and "[start] begun" in starting.log())
    children = server.children()
    assert server.stop(how) == (0 if how == signal.SIGTERM else -how)
    eventually(lambda: not any(map(is_alive, children)))

    server.start()
    for each in (waiting, running, starting):
        assert "the server stopped before the build had finished" in each.end()["message"]
    assert "begun" in running.log()
    assert [word_of("kept:moved"), word_of("kept")] == ["plain", "started"]
    assert Sandbox.create("kept").commands.run("pgrep -c -x sleep").stdout == "1\n"
    assert not list(server.state.glob("templates/uploads/*"))


def test_deleting_frees_everything_but_its_sandboxes(serve_builder, tmp_path):  # noqa: F811
    server = serve_builder()
    build(saying("plain"), "doomed:plain")
    build(saying("started").set_start_cmd("sleep 999", "true"), "doomed")
    sandboxes = [Sandbox.create("doomed:plain"), Sandbox.create("doomed")]
    running = Build(server, "doomed").upload("hash", b"unused").start(step("RUN", "echo begun; sleep 999"))
    eventually(lambda: "begun" in running.log())
    assert server.call("DELETE", "/templates/doomed:plain").status == 400

    assert Template.delete("doomed") and not Template.delete("doomed") and not Template.exists("doomed")
    left = "home/images/*.image", "home/cache/templates/_*", "*/state/templates/*/*", "*/state/sandboxes/*.*"
    left += ("*/state/sandboxes/pins/*",)
    eventually(lambda: not [path for pattern in left for path in tmp_path.glob(pattern)])
    subprocess.run([server.command, "image", "prune"], env=server.environment, check=True)
    for sandbox in sandboxes:
        sandbox.pause()
    other, _ = build(saying("other"), "other")
    assert Template.delete("other")
    eventually(lambda: not (server.state / "templates" / other.template_id).exists())
    assert [sandbox.connect().files.read("word") for sandbox in sandboxes] == ["plain", "started"]


def test_a_deletion_is_finished_after_a_crash_and_damage_is_kept(serve_builder, tmp_path):  # noqa: F811
    server = serve_builder()
    info, _ = build(saying("started").set_start_cmd("sleep 999", "true"), "harmed")
    record = server.state / f"templates/{info.template_id}/record"
    text = record.read_bytes()

    def restart_with(content):
        server.close()
        record.unlink() if content is None else record.write_bytes(content)
        server.start()

    restart_with(text[:50])
    assert not Template.exists("harmed") and str(record) in server.stderr
    restart_with(text)
    assert word_of("harmed") == "started"
    restart_with(None)
    eventually(lambda: not record.parent.exists())
    assert not [*tmp_path.glob("home/images/*.image"), *server.saved.glob("*.record")]


def test_a_removed_image_is_named(serve_builder, tmp_path):  # noqa: F811
    serve_builder()
    build(saying("word"), "hollow")
    [manifest] = tmp_path.glob("home/images/*.image")
    manifest.unlink()
    with pytest.raises(SandboxException, match="the image of template 'hollow' has been removed"):
        Sandbox.create("hollow")


def test_a_server_that_keeps_nothing_builds_nothing(serve):
    reply = serve("--no-state").call("POST", "/v3/templates", {"name": "app"})
    assert reply.status == 501 and "--no-state" in reply.json["message"]


def test_old_builds_hold_no_descriptors(serve_builder):  # noqa: F811
    server = serve_builder()

    def build_all(numbers):
        for number in numbers:
            assert Build(server, f"many:{number}").start(step("WORKDIR", f"/{number}")).end() is None
        return server.descriptors()

    build_all([0])
    running = Sandbox.create("many:0")
    full = build_all(range(1, 11))
    assert build_all(range(11, 15)) < full + 20
    for sandbox, folder in (running, "/0\n"), (running.fork()[0], "/0\n"), (Sandbox.create("many:1"), "/1\n"):
        assert sandbox.commands.run("pwd").stdout == folder


def test_failed_builds_take_no_name_and_no_tag(serve_builder):  # noqa: F811
    server = serve_builder()
    tags = ["default", *map(str, range(99))]

    def fail():
        doomed = Build(server, "app", tags=tags)
        assert Template.exists("app")
        assert server.call("POST", f"/v2{doomed.path}", {}).status == 400

    for _ in range(11):
        fail()
        assert not Template.exists("app")
    good, _ = build(saying("good"), "app", tags=tags)
    fail()
    assert Template.exists("app")
    assert [tag.build_id for tag in Template.get_tags("app")] == [good.build_id] * 100


def test_a_name_of_both_a_template_and_a_snapshot_deletes_neither(serve_builder):  # noqa: F811
    serve_builder()
    snapshot = Sandbox.create("base").create_snapshot(name="both")
    info, _ = build(saying("built"), "both")
    with pytest.raises(
        TemplateException, match=f"{info.template_id} and the snapshot {snapshot.snapshot_id}"
    ):
        Template.delete("both")
    assert word_of("both") == "built"
    assert Sandbox.delete_snapshot(snapshot.snapshot_id) and Template.delete("both")


def test_the_log_says_what_sandboxes_lack_and_share(serve_builder):  # noqa: F811
    server = serve_builder()
    plain = Build(server, "plain").start(step("ENV", "PATH", "/opt:$PATH"))
    started = Build(server, "started").start(step("ENV", "MODE", "xyzzy"), startCmd="true", readyCmd="true")
    assert [plain.end(), started.end()] == [None, None]
    plain_log, started_log = "\n".join(plain.log()), "\n".join(started.log())
    for words in ("do not get MODE from the steps", "present seeds and secrets"):
        assert words in started_log
    assert "xyzzy" not in started_log and "do not get" not in plain_log and "seeds" not in plain_log
