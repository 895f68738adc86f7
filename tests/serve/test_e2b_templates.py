"""What a template's steps mean, through E2B's own client."""

import concurrent.futures
import subprocess

import pytest
from e2b import BuildException, Template, wait_for_file, wait_for_port
from e2b_code_interpreter import Sandbox
from serve.templates import Build, build, builder, module_server, on_python, serve_builder, step  # noqa: F401

pytestmark = pytest.mark.usefixtures("builder")


def lines(sandbox, command, **options):
    return sandbox.commands.run(command, **options).stdout.splitlines()


def test_users_folders_and_variables():
    template = (
        on_python()
        .run_cmd("echo $USER $PWD >first")
        .set_envs({"SECRET": "a $(echo b) `c` \\n", "PATH": "/opt/tools:$PATH"})
        .set_user("app")
        .set_workdir("/srv/app")
        .set_workdir("data")
        .run_cmd('printf "%s\\n" "$SECRET" "${PATH%%:*}" $USER $HOME >second')
        .run_cmd("id -un >/third", user="root")
    )
    _, log = build(template, "users")
    assert not any("$(echo b)" in line for line in log[: log.index("[3/7] USER app")])
    sandbox = Sandbox.create("users")
    assert lines(sandbox, "cat /home/user/first second /third") == [
        *("user /home/user", "a $(echo b) `c` \\n", "/opt/tools", "app", "/home/app", "root")
    ]
    assert lines(sandbox, "id -un; pwd; stat -c %U /srv . ~") == ["app", "/srv/app/data", *["app"] * 3]
    assert lines(sandbox, 'echo "[$SECRET]" ${PATH%%:*}') == ["[] /opt/tools"]
    assert sandbox.run_code("import getpass; getpass.getuser()").text == "app"
    sandbox.pause()
    assert lines(sandbox.connect(), "pwd") == lines(sandbox.fork()[0], "pwd") == ["/srv/app/data"]


def test_the_user_is_provided_for():
    template = on_python().run_cmd("touch /home/user/made; mkdir -p /usr/local/made", user="root")
    _, log = build(template, "provided")
    [warning] = [line for line in log if "will lack them" in line]
    assert "git" in warning and "curl" in warning and "no package manager" in warning
    sandbox = Sandbox.create("provided")
    assert lines(sandbox, "touch /usr/local/made/new /code/new; stat -c %U made") == ["user"]
    assert lines(sandbox, "cat /etc/sudoers.d/*", user="root") == ["user ALL=(ALL:ALL) NOPASSWD: ALL"]


def test_copying(tmp_path):
    (tmp_path / "tree/etc").mkdir(parents=True)
    (tmp_path / "tree/etc/extra").write_text("extra\n")
    (tmp_path / "a b;$(x).txt").write_text("odd\n")
    (tmp_path / "b.txt").write_text("b\n")
    (tmp_path / "link").symlink_to("/etc/hostname")
    template = (
        on_python(tmp_path)
        .copy("tree", "/")
        .copy("*.txt", "all")
        .copy("b.txt", "/opt/renamed", user="root", mode=0o600)
        .copy("b.txt", "/opt/new/", mode=0o755)
        .copy("b.txt", "/tmp")
        .copy("tree/../b.txt", "/opt/climbed")
        .copy("link", "/opt/")
    )
    build(template, "copies")
    sandbox = Sandbox.create("copies")
    assert lines(sandbox, "cat /etc/extra all/* /tmp/b.txt; readlink /opt/link") == [
        *("extra", "odd", "b", "b", "/etc/hostname")
    ]
    assert sandbox.files.read("/opt/climbed") == "b\n"
    assert lines(sandbox, "stat -c '%U %a' /etc /opt/renamed /opt/new/b.txt") == [
        *("root 755", "root 600", "user 755")
    ]


def test_several_files_copied_to_one_name_get_a_warning(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    template = on_python(tmp_path).copy(["a", "b"], "/folder/").copy(["a", "b"], "/tmp")
    _, log = build(template.copy(["a", "b"], "/file"), "several")
    assert [line[:18] for line in log if "replaces the file" in line] == ["[6/6] COPY b /file"]


def test_a_dockerfile(tmp_path):
    (tmp_path / "word").write_text("copied\n")
    text = "FROM python\r\nARG WORD=argued\r\nCOPY word .\r\nRUN echo $WORD $USER $PWD >>word\r\n"
    build(Template(file_context_path=tmp_path).from_dockerfile(text), "docker")
    assert lines(Sandbox.create("docker"), "cat /word; pwd") == ["copied", "argued root /", "/home/user"]


def test_variables_in_the_other_steps(tmp_path):
    (tmp_path / "$APP").write_text("copied\n")
    template = on_python(tmp_path).set_envs({"APP": "/srv/app", "WHO": "app"}).set_user("${WHO}")
    build(template.set_workdir("$APP").copy("$APP", "${APP}/$WHO.txt", user="$WHO"), "expanded")
    assert lines(Sandbox.create("expanded"), "id -un; pwd; cat app.txt") == ["app", "/srv/app", "copied"]


def test_a_dollar_sign_is_not_lost_in_silence():
    plain = "pa$$word $2y$10$ $? $@ \\$"
    template = on_python().set_envs({"A": plain}).set_envs({"B": "x$secret", "C": "${D:-d}$HOME"})
    _, log = build(template.run_cmd('printf "%s\\n" "$A" "$B" "$C" >values'), "dollars")
    assert lines(Sandbox.create("dollars"), "cat values") == [plain, "x", "d/home/user"]
    assert [line[:13] for line in log if "is not set" in line] == ["[2/3] ENV B C"]
    assert not any("secret" in line for line in log)


def test_the_cache_and_force(tmp_path):
    def random_lines(*, content="1", forced=None, **options):
        (tmp_path / "input").write_text(content)
        template = on_python(tmp_path).run_cmd("cat /proc/sys/kernel/random/uuid >>made").copy("input", ".")
        template = template.skip_cache() if forced else template
        build(template.run_cmd("cat /proc/sys/kernel/random/uuid >>made"), "cached", **options)
        return lines(Sandbox.create("cached"), "cat made")

    first = random_lines()
    assert random_lines() == first
    for other in (random_lines(content="2"), random_lines(forced=True)):
        assert other[0] == first[0] and other[1] != first[1]
    assert set(random_lines(skip_cache=True)).isdisjoint(first)


def test_concurrent_builds_share_their_steps(builder):  # noqa: F811
    steps = (
        step("WORKDIR", "/shared"),
        step("RUN", "echo running; sleep 1; cat /proc/sys/kernel/random/uuid >made"),
    )
    builds = [Build(builder, "shared") for _ in range(6)]
    assert [each.end() for each in [each.start(*steps) for each in builds]] == [None] * 6
    assert sum(each.log().count("running") for each in builds) == 1
    assert len({Sandbox.create(f"shared:{each.id}").files.read("/shared/made") for each in builds}) == 1


def test_a_failure_names_its_step_and_shows_its_output(builder):  # noqa: F811
    build(on_python().run_cmd("echo old >word"), "failing")
    with pytest.raises(BuildException, match="exit status 3\nno such thing"):
        build(on_python().run_cmd("echo new >word").run_cmd("echo no such thing >&2; exit 3"), "failing")
    assert Template.get_info("failing").build_status == "error"
    assert Sandbox.create("failing").files.read("word") == "old\n"
    reason = Build(builder, "failing").start(step("RUN", r"printf 'a\0b\nthe cause'; false")).end()
    assert reason["message"].endswith("a b\nthe cause")
    reason = Build(builder, "failing").start(step("ENV", "A", "b"), step("RUN", "true", "absent")).end()
    assert reason["step"] == "2" and "invalid username: 'absent'" in reason["message"]


def test_a_start_command_is_running_in_each_of_100_sandboxes(builder):  # noqa: F811
    template = on_python().set_envs({"PORT": "8123"}).set_workdir("/site")
    serving = "echo starting; echo $$ >>starts; sleep 0.3; exec python3 -m http.server $PORT"
    _, log = build(template.set_start_cmd(serving, wait_for_port(8123)), "site", cpu_count=2, memory_mb=256)
    assert "[start] starting" in log and "2 cores were asked for, but a Mayfly sandbox has one" in log

    with concurrent.futures.ThreadPoolExecutor(100) as pool:
        boxes = list(pool.map(lambda n: builder.create(templateID="site", envVars={"N": str(n)}), range(100)))
    asking = """import os, random, socket
with socket.create_connection(("localhost", 8123)) as peer:
    peer.sendall(b"GET /starts HTTP/1.0\\r\\n\\r\\n")
    starts = peer.makefile().read().partition("\\n\\n")[2].split()
f"{len(starts)} {os.environ['N']} {random.random()} {os.urandom(8).hex()}"
"""
    counts, numbers, *randoms = zip(*(box.value(asking).strip("'").split() for box in boxes), strict=True)
    assert set(counts) == {"1"} and list(numbers) == [str(n) for n in range(100)]
    tokens = [box.access["envdAccessToken"] for box in boxes]
    assert [len(set(each)) for each in (*randoms, tokens)] == [100] * 3

    detail = boxes[0].info().json
    assert [detail[key] for key in ("cpuCount", "mayflyAskedCpuCount", "memoryMB", "alias")] == [
        1,
        2,
        256,
        "site",
    ]
    assert len(builder.call("GET", "/v2/sandboxes?template=site").json) == 100
    assert [process.args[-1] for process in Sandbox.connect(boxes[0].id).commands.list()] == [serving]
    assert builder.call("GET", "/snapshots").json == []


def test_a_start_command_may_say_more_than_a_command(serve_builder):  # noqa: F811
    serve_builder("--max-output", "10000")
    talking = "seq 99999; touch /tmp/said; while echo more; do sleep 0.1; done"
    build(on_python().set_start_cmd(talking, wait_for_file("/tmp/said")), "talking")
    assert [process.args[-1] for process in Sandbox.create("talking").commands.list()] == [talking]


def test_a_user_may_be_a_number_or_have_a_group():
    for user, ids in (("5:6", "5 6"), ("app:root", "1001 0")):
        build(
            on_python().set_user(user).set_start_cmd("echo $(id -u) $(id -g) >/tmp/ids", "test -s /tmp/ids"),
            "ids",
        )
        assert lines(Sandbox.create("ids"), "cat /tmp/ids; echo $(id -u) $(id -g)") == [ids, ids]


def test_a_start_command_that_fails_or_is_never_ready(serve_builder):  # noqa: F811
    server = serve_builder("--max-timeout", "2")
    with pytest.raises(BuildException, match="start command failed: exit status 7\nbroken"):
        build(on_python().set_start_cmd("echo broken >&2; exit 7", wait_for_file("/never")), "broken")
    with pytest.raises(BuildException, match=r"ready command timed out after 2 s\nnot yet\nidling"):
        build(on_python().set_start_cmd("echo idling; sleep 99", "echo not yet; false"), "broken")
    assert not Template.exists("broken:default")
    assert server.metric("sandboxes{") == 0


def test_a_template_on_a_template():
    parent = on_python().set_envs({"WORD": "inherited"}).set_user("app").set_workdir("/site")
    build(
        parent.set_start_cmd("cat page >/tmp/served; id -un >>/tmp/served; true", "test -s /tmp/served"),
        "parent:v1",
    )
    build(Template().from_template("parent:v1").run_cmd("echo $WORD $USER >page", user="root"), "child")
    assert Template.delete("parent")
    assert lines(Sandbox.create("child"), "cat /tmp/served; id -un") == ["inherited root", "app", "user"]
    with pytest.raises(BuildException, match="404.*parent"):
        build(Template().from_template("parent"), "orphan")


def test_the_names_that_clients_assume(serve_builder, command, tmp_path):  # noqa: F811
    server = serve_builder()
    _, log = build(Template().from_base_image(), "on-base-image")
    assert any("its image python stands in" in line for line in log)
    assert Template.exists("base") and not Template.exists("absent")
    build(Template().from_template("base").run_cmd("touch /tmp/own"), "base")
    assert Sandbox.create("base").files.exists("/tmp/own")
    assert Template.delete("base") and not Sandbox.create("base").files.exists("/tmp/own")

    making = [command, "image", "build", "dev", "--add", f"{__file__}:/tmp/dev"]
    subprocess.run(making, env=server.environment, check=True)
    assert Sandbox.create().files.exists("/tmp/dev")
    assert not Sandbox.create("base").files.exists("/tmp/dev")
    assert not any(image["name"].startswith("_") for image in server.call("GET", "/v1/images").json["images"])


def test_a_step_keeps_its_path_when_the_profile_replaces_it(builder):  # noqa: F811
    profile = "echo PATH=/added:/usr/local/bin:/usr/bin:/bin >/etc/profile"
    template = on_python().run_cmd(profile, user="root").set_envs({"PATH": "/mine:/bin", "a.b": "kept"})
    _, log = build(template.run_cmd("echo $PATH $# $0 $MAYFLY_PATH; env | grep ^a.b"), "profiled")
    assert {"/added:/mine:/bin:/usr/local/bin:/usr/bin:/bin 0 /bin/bash", "a.b=kept"} <= set(log)
