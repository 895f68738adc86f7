"""What a client cannot make a build do: read another's upload, leave its VM, or reach what is not allowed."""

import base64
import http.server
import json
import tarfile
import threading
from pathlib import Path

import pytest
from e2b import BuildException, Template
from e2b_code_interpreter import Sandbox
from images.docker.archives import layout_of, member, shell_layer, tar_of
from images.docker.conftest import Registry
from images.docker.test_pull import ACCOUNT
from serve.harness import eventually
from serve.templates import (  # noqa: F401
    Build,
    archive_of,
    build,
    builder,
    module_server,
    on_python,
    serve_builder,
    step,
)

NO_KEY = {"X-API-Key": None}
COPY = step("COPY", "word", "/word", filesHash="hash")


def test_every_route_but_the_upload_needs_the_key(builder):  # noqa: F811
    made = Build(builder, "guarded")
    gets = "/templates", "/v2/templates", "/templates/guarded", "/v2/templates/guarded", f"{made.path}/status"
    gets += tuple(f"/templates/{rest}" for rest in ("aliases/guarded", "guarded/tags", "guarded/builds"))
    others = [("POST", "/v3/templates"), ("POST", f"/v2{made.path}"), ("DELETE", "/templates/guarded")]
    others += [
        ("POST", "/templates/tags"),
        ("DELETE", "/templates/tags"),
        ("GET", "/templates/guarded/files/a"),
    ]
    assert {builder.call("GET", path).status for path in gets} == {200}
    for method, path in [("GET", path) for path in gets] + others:
        assert builder.call(method, path, None, NO_KEY).status == 401, path


def test_an_uploads_address_serves_once_and_only_while_a_build_waits(builder):  # noqa: F811
    made = Build(builder, "addresses")
    used, late = made.offer("hash"), made.offer("hash")
    assert builder.call("PUT", "/uploads/" + "0" * 32, b"data", NO_KEY).status == 403
    assert builder.call("PUT", used, None, NO_KEY | {"Content-Length": str(257 << 20)}).status == 413
    assert builder.call("PUT", used, archive_of(("word", b"first")), NO_KEY).status == 200
    assert builder.call("PUT", used, archive_of(("word", b"again")), NO_KEY).status == 403
    assert builder.call("GET", used, None, NO_KEY).status == 405
    assert made.start(COPY).end() is None
    assert builder.call("PUT", late, b"data", NO_KEY).status == 403
    assert builder.call("GET", "/templates/addresses/files/hash").status == 400
    assert Sandbox.create("addresses").files.read("/word") == "first"
    eventually(lambda: not list(builder.state.glob("templates/uploads/*")))


def test_a_hash_is_only_a_name(builder):  # noqa: F811
    for word in ("old", "new"):
        assert (
            Build(builder, "named").upload("hash", archive_of(("word", word.encode()))).start(COPY).end()
            is None
        )
        assert Sandbox.create("named").files.read("/word") == word

    earlier = Build(builder, "named").upload("hash", archive_of(("word", b"earlier")))
    Build(builder, "another").upload("hash", archive_of(("word", b"another's")))
    assert "was not uploaded for this build" in Build(builder, "named").start(COPY).end()["message"]
    later = Build(builder, "named").upload("hash", archive_of(("word", b"later")))
    assert "different files were uploaded" in earlier.start(COPY).end()["message"]
    assert later.start(COPY).end() is None
    assert Sandbox.create("named").files.read("/word") == "later"

    alike = [Build(builder, "named").upload("hash", archive_of(("word", b"alike"))) for _ in range(2)]
    assert [each.start(COPY).end() for each in alike] == [None, None]


def test_an_archive_reaches_nothing_on_the_host(builder, tmp_path):  # noqa: F811
    (tmp_path / "secret").write_text("the host's")
    link, hard = tarfile.TarInfo("word"), tarfile.TarInfo("word")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    hard.type, hard.linkname = tarfile.LNKTYPE, str(tmp_path / "secret")
    climbing = "../" * 20 + str(tmp_path / "made")
    archives = archive_of(link, ("word/made", b"x")), archive_of(hard), archive_of((climbing, b"x"))
    for archive in (*archives, archive_of(("word", b"x" * 9999))[:-30], b"no archive"):
        assert Build(builder, "archives").upload("hash", archive).start(COPY).end()["step"] == "1"
    for source in (str(tmp_path / "secret"), climbing):
        made = Build(builder, "archives").upload("hash", archive_of(("word", b"x")))
        assert "does not have" in made.start(step("COPY", source, "/", filesHash="hash")).end()["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["secret"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "../up"}, "a template's name must be"),
        ({"name": "a" * 129}, "a template's name must be"),
        ({"name": "app:a/b"}, "a tag must be"),
        ({"name": "app", "tags": "one"}, "tags"),
        ({"name": "app", "memoryMB": 8192}, "--max-memory"),
        ({"name": "app", "cpuCount": 0}, "cpuCount"),
    ],
)
def test_bad_requests(builder, fields, cause):  # noqa: F811
    reply = builder.call("POST", "/v3/templates", fields)
    assert reply.status == 400 and cause in reply.json["message"]


@pytest.mark.parametrize(
    ("steps", "fields", "where", "cause"),
    [
        ([], {"fromImage": "--help"}, "base", "cannot name an image"),
        ([], {"fromImage": "_template.base.0"}, "base", "are the server's"),
        ([], {"fromImage": "judge"}, "base", "mayfly image install judge"),
        ([], {"startCmd": ["a"]}, "base", "startCmd must be a string"),
        ([step("EXPOSE", "80")], {}, "1", "there is no step EXPOSE"),
        ([step("ENV", "A")], {}, "1", "with 1 arguments"),
        ([step("ENV", "A=B", "c")], {}, "1", "cannot name an environment variable"),
        ([step("RUN", "a\0b")], {}, "1", "no NUL"),
        (["RUN"], {}, "1", "must be an object"),
        ([step("USER", "a\nb:x:0:0")], {}, "1", "cannot name a user"),
        ([step("USER", "user:absent")], {}, "1", "absent"),
        ([step("WORKDIR", "/etc/passwd")], {}, "1", "is not a folder"),
        ([step("RUN", "echo '{\"result\": {}}'; false")], {}, "1", "exit status 1"),
    ],
)
def test_bad_steps(builder, steps, fields, where, cause):  # noqa: F811
    made = Build(builder, "bad").start(*steps, **fields)
    assert made.end()["step"] == where and cause in made.end()["message"]
    assert builder.call("POST", f"/v2{made.path}", {"fromImage": "python"}).status == 400


def test_the_log_has_pages_and_an_end(builder):  # noqa: F811
    made = Build(builder, "talkative").start(step("RUN", "seq 250; printf '\\377\\0'"))
    assert made.end() is None
    assert [line for line in made.log() if line.isdigit()] == [str(n) for n in range(1, 251)]
    assert "\ufffd\0" in made.log()
    assert len(made.status()["logEntries"]) == 100
    assert {entry["level"] for entry in made.status("?level=warn")["logEntries"]} == {"warn"}
    assert builder.call("GET", f"{made.path}/status?logsOffset=-1").status == 400

    flood = Build(builder, "talkative").start(
        step("RUN", "yes $(printf %09000d 0) | head -1000; echo last; false")
    )
    assert flood.end()["message"].endswith("\nlast")
    *_, notice, failure = flood.status("?level=warn")["logEntries"]
    assert "4 MiB" in notice["message"] and failure["level"] == "error"
    assert (builder.state / f"templates/{flood.template}/{flood.id}.log").stat().st_size < 5 << 20

    def bytes_read():
        return int(Path(f"/proc/{builder.process.pid}/io").read_text().split()[1])

    whole = flood.log()
    before = bytes_read()
    assert flood.status(f"?logsOffset={len(whole)}")["logEntries"] == []
    assert bytes_read() - before < 1 << 16
    assert [entry["message"] for entry in flood.status("?logsOffset=3&limit=2")["logEntries"]] == whole[3:5]


@pytest.fixture
def two_sites():
    """The ports of two web servers, and the ports that have been visited."""
    visited = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visited.append(self.server.server_port)
            self.send_error(404)

    sites = [http.server.HTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    for site in sites:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    yield [site.server_port for site in sites], visited
    for site in sites:
        site.shutdown()
        site.server_close()


def test_a_build_reaches_only_the_allowlist(serve_builder, two_sites):  # noqa: F811
    (allowed, other), visited = two_sites
    server = serve_builder("--allow", f"127.0.0.1:{allowed}")
    visit = "exec 3<>/dev/tcp/127.0.0.1/{} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && read <&3".format
    build(on_python().run_cmd(visit(allowed)).set_ready_cmd(visit(allowed)), "networked")
    with pytest.raises(BuildException, match=f"The server would need: --allow 127.0.0.1:{other}"):
        build(on_python().run_cmd(visit(other)), "networked")
    with pytest.raises(BuildException, match="start command failed"):
        build(on_python().set_start_cmd(visit(other), "false"), "networked")
    closed = Sandbox.create("networked", allow_internet_access=False)
    assert closed.commands.run(f"({visit(allowed)}) || echo refused").stdout == "refused\n"
    assert visited == [allowed] * 2
    assert server.audit(route="/v2/templates/*/builds/*")


def test_what_a_client_may_have_pulled(serve_builder, tmp_path):  # noqa: F811
    (tmp_path / "accounts").write_text(ACCOUNT)
    (tmp_path / "registry").mkdir()
    with Registry(
        tmp_path / "registry", auth={"htpasswd": {"realm": "test", "path": str(tmp_path / "accounts")}}
    ) as registry:
        layers = [shell_layer(), tar_of(member("text", b"pulled"))]
        reference = registry.push(
            "private", layout_of(layers, {"User": "absent"}), "--dest-creds=tester:secret"
        )
        template = Template().from_image(reference, username="tester", password="secret")
        log = registry.log.read_text()
        serve_builder()
        with pytest.raises(BuildException, match=f"may not pull it.*--registry {registry.address}"):
            build(template, "private")
        assert "GET" not in registry.log.read_text()[len(log) :].replace("http.request.method=GET", "")

        login = {registry.address: {"auth": base64.b64encode(b"tester:secret").decode()}}
        (tmp_path / ".docker").mkdir()
        for path in ("auth.json", ".docker/config.json"):
            (tmp_path / path).write_text(json.dumps({"auths": login}))
        operator = {"REGISTRY_AUTH_FILE": str(tmp_path / "auth.json"), "HOME": str(tmp_path)}
        server = serve_builder("--registry", registry.address, **operator)
        _, log = build(template, "private")
        sandbox = Sandbox.create("private")
        assert sandbox.files.read("/text") == "pulled"
        for login in ({}, {"username": "tester", "password": "wrong"}):
            with pytest.raises(BuildException, match="cannot pull"):
                build(Template().from_image(reference, **login), "private")
    build(template, "private")
    kept = [path.read_bytes() for path in server.state.glob("templates/*/*")]
    assert kept and not any(b"secret" in text for text in kept)
