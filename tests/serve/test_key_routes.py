"""With two keys, no route shows or does anything for one that is the other's.

The routes are read from the server's own tables. Each must be listed here: with every way in which it
takes an id, or else as one that takes none. Bob sends each request with Alice's ids, and with ids that
nobody has, and must get the same answer. Alice then sends it, and must succeed.
"""

import json
import re
import secrets
from pathlib import Path

import pytest
from serve.harness import eventually
from serve.ports import SOURCE
from serve.streams import Screen, envelope, rpc, start
from serve.team import Team
from serve.templates import Build, archive_of, step

FRONTENDS = Path(__file__).parents[2] / "frontends"


def rows_of(path, table):
    """The rows of a table in C, each as a list of its cells."""
    text = (FRONTENDS / path).read_text()
    for name, value in re.findall(r'#define (\w+) ("[^"]*")', text):
        text = text.replace(f" {name},", f" {value},")
    body = re.search(rf"\b{table}(?:\[\])? = (\{{.*?\}});", text, re.DOTALL)[1]
    return [[cell.strip(' \n"') for cell in row.split(",")] for row in re.findall(r"\{([^{}]*)\}", body)]


ROUTES = rows_of("routes.c", "routes")
GUARDS = {f"{method} {path}": guard for method, path, guard, *_ in ROUTES}
REFUSING = [f"{row[0]} {row[1]}" for row in ROUTES if re.search("unsupported|refuse", row[4])]
SERVED = {
    *GUARDS.keys() - REFUSING,
    *(f"sandbox {row[0]} {row[1]}" for row in rows_of("routes.c", "sandbox_health")),
    *(f"{row[0]} {row[1]}" for row in rows_of("judge0/judge0.c", "routes")),
    *(f"method {row[0]}" for row in rows_of("mcp/protocol.c", "methods")),
    *(f"tool {row[0]}" for row in rows_of("mcp/tools.c", "tools")),
}

LEAD_TO_TABLES = {"NULL /judge0/**", "POST /mcp", "method tools/call"}
TAKE_NO_ID = {
    *("GET /", "GET /page.js", "GET /health", "GET /v1/ping", "GET /openapi.json", "GET /peer/hello"),
    *("POST /run_code", "POST /run_jupyter", "tool run_program", "tool create_sandbox"),
    *("POST /judge0/submissions", "POST /judge0/submissions/batch", "POST /judge0/authenticate"),
    *(f"GET /judge0/{name}" for name in ("languages", "languages/all", "languages/*", "statuses")),
    *(f"GET /judge0/{name}" for name in ("about", "version", "config_info", "workers")),
    *(f"method {name}" for name in ("initialize", "server/discover", "ping", "tools/list")),
    *("method resources/list", "method resources/templates/list"),
    *("GET /v1/nodes", "DELETE /v1/nodes/*"),  # a node is nobody's
}


def ask(method, path, body=None, headers=None, *, shows=None):
    """A request, in which <NAME> is one of Alice's things. Her answer must have the thing that it `shows`."""
    return {"method": method, "path": path, "body": body, "headers": headers or {}, "shows": shows}


def mcp(method, **params):
    return ask("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def tool(name, **arguments):
    return [mcp("tools/call", name=name, arguments={"sandbox_id": "<sandbox>", **arguments})]


def at_sandbox(route, body=None):
    method, path = route.split()
    return {route: [ask(method, path.replace("*", "<sandbox>"), body)]}


def at_template(route):
    path = route.split()[1]
    return {route: [ask("GET", path.replace("*", thing), shows="template") for thing in TEMPLATES]}


TEMPLATES = ("<template>", "<template_name>")
STARTERS = (
    *TEMPLATES,
    "<template_name>:default",
    "<template>:<ready_build>",
    "<snapshot>",
    "<snapshot_name>",
)
SECRETS = ("<secret>", "<secret_name>")
SAMPLE = {"code": "x = 1", "test": "assert x == 1"}

BY_KEY = {
    **at_sandbox("GET /sandboxes/*"),
    **at_sandbox("DELETE /sandboxes/*"),
    **at_sandbox("POST /sandboxes/*/connect"),
    **at_sandbox("POST /v2/sandboxes/*/connect"),
    **at_sandbox("POST /sandboxes/*/resume"),
    **at_sandbox("POST /sandboxes/*/pause"),
    **at_sandbox("POST /sandboxes/*/timeout", {"timeout": 60}),
    **at_sandbox("PUT /sandboxes/*/paused-retention", {"pausedRetentionSeconds": 60}),
    **at_sandbox("PUT /sandboxes/*/network", {}),
    **at_sandbox("GET /sandboxes/*/metrics"),
    **at_sandbox("POST /sandboxes/*/fork"),
    **at_sandbox("POST /sandboxes/*/snapshots"),
    **{
        f"POST {path}": [ask("POST", path, {"templateID": thing}) for thing in STARTERS]
        for path in ("/sandboxes", "/v2/sandboxes")
    },
    **{
        f"GET {path}": [
            ask("GET", path, shows="sandbox"),
            ask("GET", f"{path}?template=<template_name>", shows="templates_sandbox"),
        ]
        for path in ("/sandboxes", "/v2/sandboxes")
    },
    "GET /snapshots": [
        ask("GET", f"/snapshots{query}", shows="snapshot")
        for query in ("", "?sandboxID=<sandbox>", "?name=<snapshot_name>")
    ],
    "GET /templates": [ask("GET", "/templates", shows="template")],
    "GET /v2/templates": [ask("GET", "/v2/templates", shows="template")],
    **at_template("GET /templates/*"),
    **at_template("GET /v2/templates/*"),
    "GET /templates/aliases/*": [ask("GET", f"/templates/aliases/{thing}") for thing in STARTERS],
    "GET /templates/*/builds": [ask("GET", f"/templates/{thing}/builds") for thing in TEMPLATES],
    "GET /templates/*/tags": [ask("GET", f"/templates/{thing}/tags") for thing in TEMPLATES],
    "GET /templates/*/files/*": [ask("GET", "/templates/<draft>/files/hash")],
    "GET /templates/*/builds/*/status": [
        ask("GET", f"/templates/{thing}/builds/<ready_build>/status") for thing in TEMPLATES
    ],
    "POST /v2/templates/*/builds/*": [
        ask("POST", "/v2/templates/<draft>/builds/<draft_build>", {"fromImage": "python", "steps": [0]}),
        *(ask("POST", "/v2<own_build>", {"fromTemplate": thing, "steps": [0]}) for thing in TEMPLATES),
    ],
    "POST /templates/tags": [
        ask("POST", "/templates/tags", {"target": thing, "tags": ["new"]}) for thing in TEMPLATES
    ],
    "DELETE /templates/tags": [
        ask("DELETE", "/templates/tags", {"name": thing, "tags": ["new"]}) for thing in TEMPLATES
    ],
    "DELETE /templates/*": [
        ask("DELETE", f"/templates/{thing}")
        for thing in ("<draft>", "<draft_name>", "<snapshot>", "<snapshot_name>")
    ],
    "GET /secrets": [ask("GET", "/secrets", shows="secret")],
    "GET /secrets/*": [ask("GET", f"/secrets/{thing}") for thing in SECRETS],
    "POST /secrets/*": [ask("POST", f"/secrets/{thing}", {"value": "new"}) for thing in SECRETS],
    "DELETE /secrets/*": [ask("DELETE", f"/secrets/{thing}") for thing in SECRETS],
    "GET /judge0/submissions/*": [ask("GET", "/judge0/submissions/<submission>")],
    "DELETE /judge0/submissions/*": [ask("DELETE", "/judge0/submissions/<submission>")],
    "GET /judge0/submissions/batch": [
        ask("GET", "/judge0/submissions/batch?tokens=<submission>"),
        ask("GET", "/judge0/submissions/batch", headers={"tokens": "<submission>"}),
    ],
    "tool run_python": tool("run_python", code="1"),
    "tool run_command": tool("run_command", command="true"),
    "tool read_file": tool("read_file", path="/etc/passwd"),
    "tool write_file": tool("write_file", path="file", content="text"),
    "tool close_sandbox": tool("close_sandbox"),
    "method resources/read": [mcp("resources/read", uri="mayfly://sandbox/<sandbox>/etc/passwd")],
}

PROCESS = {"process": {"pid": "<pid>"}}
INPUT = {"input": {"stdin": "AA=="}}
BY_TOKEN = {
    "sandbox GET /health": ask("GET", "/health"),
    "POST /execute": ask("POST", "/execute", {"code": "1"}),
    "POST /contexts": ask("POST", "/contexts", {}),
    "GET /contexts": ask("GET", "/contexts"),
    "POST /contexts/*/restart": ask("POST", "/contexts/<context>/restart"),
    "DELETE /contexts/*": ask("DELETE", "/contexts/<context>"),
    "GET /files": ask("GET", "/files?path=/etc/passwd"),
    "POST /files": ask("POST", "/files?path=file", b"text"),
    **{
        f"POST /{name}": ask("POST", f"/{name}", body)
        for name, body in {
            "filesystem.Filesystem/Stat": {"path": "/tmp"},
            "filesystem.Filesystem/MakeDir": {"path": "new"},
            "filesystem.Filesystem/ListDir": {"path": "/tmp"},
            "filesystem.Filesystem/Move": {"source": "<file>", "destination": "moved"},
            "filesystem.Filesystem/Remove": {"path": "<file>"},
            "filesystem.Filesystem/WatchDir": [{"path": "/tmp"}],
            "filesystem.Filesystem/CreateWatcher": {"path": "/tmp"},
            "filesystem.Filesystem/GetWatcherEvents": {"watcherId": "<watcher>"},
            "filesystem.Filesystem/RemoveWatcher": {"watcherId": "<watcher>"},
            "process.Process/Start": [{"process": {"cmd": "true"}}],
            "process.Process/Connect": [PROCESS],
            "process.Process/List": {},
            "process.Process/Update": PROCESS,
            "process.Process/SendInput": PROCESS | INPUT,
            "process.Process/StreamInput": [{"start": PROCESS}, {"data": INPUT}],
            "process.Process/CloseStdin": PROCESS,
            "process.Process/SendSignal": PROCESS | {"signal": "SIGNAL_SIGKILL"},
        }.items()
    },
}

# Each of these would run code in a template's image, if it took that image's name.
BY_IMAGE = {
    "POST /v1/run": [ask("POST", "/v1/run", {"code": "", "image": "<image>"})],
    "POST /v1/exec": [ask("POST", "/v1/exec", {"command": ["true"], "image": "<image>"})],
    "POST /v1/grade": [
        ask("POST", "/v1/grade", {"samples": [SAMPLE], "image": "<image>"}),
        ask("POST", "/v1/grade", {"samples": [SAMPLE | {"mayfly": {"image": "<image>"}}]}),
    ],
    "POST /v1/check": [
        ask("POST", "/v1/check", {"problems": [SAMPLE], "image": "<image>"}),
        ask("POST", "/v1/check", {"problems": [SAMPLE | {"mayfly": {"image": "<image>"}}]}),
    ],
    "POST /sandboxes": [ask("POST", "/sandboxes", {"templateID": "<image>"})],
}

OWN_TESTS = {}


def covers(*routes):
    def note(test):
        OWN_TESTS.update(dict.fromkeys(routes, test))
        return test

    return note


@pytest.fixture(scope="module")
def team(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    started = Team(command, folder, environment={"MAYFLY_HOME": str(folder / "home")})
    yield started
    started.close()


@pytest.fixture(scope="module")
def ready(team):
    build = Build(team["alice"], "alices-template").start(step("RUN", "echo private > /tmp/made"))
    assert build.end() is None
    return build


class Things(dict):
    """Alice's things, each made when a request first names it."""

    def __init__(self, team, ready):
        self.alice, self.name = team["alice"], f"name{secrets.token_hex(4)}"
        self.update(template=ready.template, template_name="alices-template", ready_build=ready.id)

    def __missing__(self, thing):
        getattr(self, f"make_{thing.removesuffix('_name').removesuffix('_build')}")()
        return self[thing]

    @property
    def box(self):
        self["sandbox"]
        return self.made_box

    def make_sandbox(self):
        self.made_box = self.alice.create()
        self["sandbox"] = self.made_box.id

    def make_templates_sandbox(self):
        self["templates_sandbox"] = self.alice.create(templateID=self["template"]).id

    def make_snapshot(self):
        made = self.box.control("snapshots", {"name": self.name}).json
        self.update(snapshot=made["snapshotID"], snapshot_name=self.name)

    def make_draft(self):
        build = Build(self.alice, self.name)
        self.update(draft=build.template, draft_name=self.name, draft_build=build.id)

    def make_secret(self):
        made = self.alice.call("POST", "/secrets", {"name": self.name, "value": "value"}).json
        self.update(secret=made["secretID"], secret_name=self.name)

    def make_submission(self):
        body = {"language_id": 71, "source_code": "print(1)"}
        self["submission"] = self.alice.call("POST", "/judge0/submissions?wait=true", body).json["token"]

    def make_image(self):
        record = json.loads((self.alice.state / "templates" / self["template"] / "record").read_text())
        self["image"] = record["builds"][0]["outcome"]["image"]

    def make_context(self):
        self["context"] = self.box.call("POST", "/contexts", {}).json["id"]

    def make_file(self):
        self.box.call("POST", "/files?path=made", b"text")
        self["file"] = "made"

    def make_watcher(self):
        self["watcher"] = rpc(self.box, "filesystem.Filesystem/CreateWatcher", path="/tmp").json["watcherId"]

    def make_pid(self):
        messages = start(self.box, "cat", stdin=True)
        self["pid"] = Screen(self.box, messages).name["pid"]
        messages.close()


class Absent(dict):
    """For each of those, a name of the same form that nothing has."""

    def __init__(self, things):
        self.things = things

    def __missing__(self, thing):
        real = self.things[thing]
        self[thing] = real[:-4] + ("0000" if real[-4:] != "0000" else "1111")
        return self[thing]


def send(server, request, names, headers=()):
    """Return the status and the text of the answer, or of a stream's first message."""

    def value_of(match):
        value = Build(server, "own").path if match[2] == "own_build" else names[match[2]]
        return str(value) if isinstance(value, int) else f"{match[1]}{value}{match[3]}"

    parts = json.dumps({key: value for key, value in request.items() if not isinstance(value, bytes)})
    filled = request | json.loads(re.sub(r'("?)<(\w+)>("?)', value_of, parts))
    is_stream = isinstance(filled["body"], list)
    body = envelope(*filled["body"]) if is_stream else filled["body"]
    connection = server.send(filled["method"], filled["path"], body, filled["headers"] | dict(headers))
    response = connection.getresponse()
    is_framed = is_stream and response.status == 200
    text = response.read(int.from_bytes(response.read(5)[1:])) if is_framed else response.read()
    connection.close()
    return response.status, text.decode(errors="replace")


def as_if_real(answer, absent):
    status, text = answer
    for thing, name in absent.items():
        text = text.replace(name, absent.things[thing])
    return status, text


def has_succeeded(answer):
    status, text = answer
    failure = r'"isError":true|"error":\{|closed already|Internal Error'
    return 200 <= status < 300 and not re.search(failure, text)


@pytest.fixture
def things(team, ready):
    yield lambda: Things(team, ready)
    team.kill_all()


def test_every_route_is_covered():
    for_nodes = {route for route, guard in GUARDS.items() if guard == "PEER"}
    tested = {*BY_KEY, *BY_TOKEN, *BY_IMAGE, *OWN_TESTS, *for_nodes}
    assert len(ROUTES) > 80 and not tested & TAKE_NO_ID
    assert tested | TAKE_NO_ID | LEAD_TO_TABLES == SERVED
    assert {route for route, guard in GUARDS.items() if guard == "SANDBOX_TOKEN"} - {*REFUSING} <= {*BY_TOKEN}


@pytest.mark.parametrize("route", BY_KEY)
def test_a_key_is_refused_anothers_id_as_if_it_did_not_exist(team, things, route):
    for request in BY_KEY[route]:
        real = things()
        absent, shown = Absent(real), real[request["shows"]] if request["shows"] else ""
        refusal = send(team["bob"], request, real)
        assert refusal == as_if_real(send(team["bob"], request, absent), absent), request
        assert not shown or shown not in refusal[1] or refusal[0] == 404, request
        answer = send(team["alice"], request, real)
        assert has_succeeded(answer) and answer != refusal and shown in answer[1], (request, answer)


@pytest.mark.parametrize("route", BY_TOKEN)
def test_a_sandbox_opens_only_to_its_own_token(team, things, route):
    real, request, bobs = things(), BY_TOKEN[route], team["bob"].create()
    for token in (None, bobs.access["envdAccessToken"], team["bob"].key):
        headers = {
            "X-Access-Token": token,
            "e2b-traffic-access-token": token and bobs.access["trafficAccessToken"],
        }
        refusal = send(team["bob"], request, real, headers | {"E2b-Sandbox-Id": real["sandbox"]})
        assert refusal[0] in (401, 502)
        assert refusal == send(
            team["bob"], request, real, headers | {"E2b-Sandbox-Id": Absent(real)["sandbox"]}
        )
    answer = send(team["alice"], request, real, real.box.headers)
    assert has_succeeded(answer), answer


@pytest.mark.parametrize("route", BY_IMAGE)
def test_no_key_can_name_the_image_of_a_template(team, things, route):
    real = things()
    for request in BY_IMAGE[route]:
        for names in (real, Absent(real)):
            assert "serve only their templates" in send(team["bob"], request, names)[1], request
        answer = send(team["alice"], request, {"image": "python"})
        assert answer[0] in (200, 201) and "serve only" not in answer[1]


@pytest.mark.parametrize(
    "route", sorted({*REFUSING, *(route for route in GUARDS if GUARDS[route] == "PEER")})
)
def test_the_other_routes_do_nothing_for_any_key(team, things, route):
    method, path = route.replace("NULL", "PATCH").split()
    box = things().box
    headers = box.headers if GUARDS[route] == "SANDBOX_TOKEN" else {}
    for name in ("bob", "root"):
        status = (
            team[name]
            .call(method, re.sub(r"\*+", box.id + "/x" * ("**" in path), path), None, headers)
            .status
        )
        assert status in ((401, 403) if GUARDS[route] == "PEER" else (501,))


@pytest.mark.parametrize("route", [route for route, guard in GUARDS.items() if guard.startswith("KEY")])
def test_a_key_for_metrics_opens_no_other_route(team, route):
    method, path = route.replace("NULL", "PATCH").split()
    path = re.sub(r"\*+", "x/x" if "**" in path else "x", path)
    assert team["scraper"].call(method, path).status == 403
    assert team["nobody"].call(method, path).status == 401


@covers("NULL **")
def test_a_private_port_opens_only_to_its_own_token(team, things):
    mine, bobs = (team[name].create(network={"allowPublicTraffic": False}) for name in ("alice", "bob"))
    mine.value(SOURCE)

    def visit(box):
        token = {"e2b-traffic-access-token": box.access["trafficAccessToken"]}
        return box.server.call(
            "GET", "/", None, {"E2b-Sandbox-Id": mine.id, "E2b-Sandbox-Port": "8000"} | token
        )

    assert (visit(bobs).status, visit(mine).status) == (403, 200)


@covers("POST /v3/templates", "POST /secrets")
def test_names_are_each_keys_own(team, things):
    real, alice, bob = things(), team["alice"], team["bob"]
    for name in (real["draft_name"], real["draft"]):
        assert Build(bob, name).template != real["draft"] == Build(alice, name).template
    secret = {"name": real["secret_name"], "value": "other"}
    assert [key.call("POST", "/secrets", secret).status for key in (bob, alice)] == [201, 409]

    def create(key):
        return key.call("POST", "/sandboxes", {}, {"Idempotency-Key": "same"}).json["sandboxID"]

    assert create(alice) == create(alice) != create(bob) == create(bob)

    for key in (alice, bob):
        box = key.create()
        box.value(f"maker = {key.key!r}")
        assert box.control("snapshots", {"name": "same"}).status == 201
    assert [key.create(templateID="same").value("maker") for key in (alice, bob)] == [alice.key, bob.key]


@covers("PUT /uploads/*")
def test_an_upload_and_a_cached_step_serve_only_their_own_key(team, things):
    copy, run = (
        step("COPY", "file", "/file", filesHash="hash"),
        step("RUN", "head -c 16 /dev/urandom > /tmp/made"),
    )
    builds = {name: Build(team[name], "copier") for name in ("alice", "bob")}
    address = builds["alice"].offer("hash")
    assert team["bob"].call("PUT", address[:-4] + "zzzz", b"").status == 403
    assert team["alice"].call("PUT", address, archive_of(("file", b"private"))).status == 200
    assert builds["bob"].start(copy).end()["step"] == "1"
    assert builds["alice"].start(copy).end() is None

    def made_by(name):
        assert Build(team[name], "random").start(run).end() is None
        return team[name].create(templateID="random").call("GET", "/files?path=/tmp/made").body

    assert made_by("alice") == made_by("alice") != made_by("bob")
    steps = eventually(lambda: team.audit(key="bob", kind="build", status="ok"))
    assert steps[-1]["metadata"]["template"] == "random" and len(steps[-1]["code_sha256"]) == 64
    assert [line["metadata"]["step"] for line in team.audit(key="bob", kind="build", status="error")] == ["1"]


@covers("GET /v1/images", "GET /metrics")
def test_neither_images_nor_metrics_tell_of_anothers_template(team, things):
    real = things()
    assert real["templates_sandbox"] and real["image"] in team.call("GET", "/metrics").body.decode()
    for path in ("/v1/images", "/metrics"):
        reply = team["bob"].call("GET", path)
        assert reply.status == 200 and not re.search(b"_template|alice", reply.body)
    build = Build(team["bob"], "thief").start(fromImage=real["image"])
    assert "are the server's" in build.end()["message"]


def test_an_admin_reaches_everything_by_its_id_and_its_owner_keeps_it(team, things):
    real = things()
    for thing, path in {
        "sandbox": "/v2/sandboxes",
        "snapshot": "/snapshots",
        "template": "/templates",
        "secret": "/secrets",
    }.items():
        wanted = real[thing]
        (row,) = (row for row in team.call("GET", path).json if row[f"{thing}ID"] == wanted)
        assert row["mayflyOwner"] == "alice"
    assert team.call("GET", f"/secrets/{real['secret']}").status == 200
    assert team.call("GET", f"/judge0/submissions/{real['submission']}").status == 200
    assert team.call("GET", f"/templates/{real['template_name']}").status == 404
    (fork,) = team.call("POST", f"/sandboxes/{real['sandbox']}/fork").json
    assert team["alice"].call("GET", f"/sandboxes/{fork['sandbox']['sandboxID']}").status == 200
    assert (
        team["alice"].call("GET", f"/sandboxes/{team.create(templateID=real['snapshot']).id}").status == 404
    )
