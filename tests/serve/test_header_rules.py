"""A guest calls HTTPS servers on loopback, and only the named one gets a value that the guest never holds."""

import ast
import hashlib
import json
import os
import re
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from e2b import Sandbox, Secret
from serve.authority import Authority
from serve.harness import KEY, Box, eventually
from serve.sites import Site, rule, rules, serve_with_sites

VALUE, LITERAL = "sk-7c1e90b2d4f6a8c0-stored", "lit-3f5a7c9e1b2d4f60-literal"
HEADERS = {"Authorization": "Bearer ${e2b.secrets.Token}", "X-Literal": LITERAL}
BEARER = [f"Bearer {VALUE}"]

HELPERS = r"""
import hashlib, http.client, socket, ssl, urllib.error, urllib.request

def get(url, context=None, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), context=context) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return 0, str(error)

careless = ssl._create_unverified_context()

def connect(port, host="api.one.test", name="api.one.test"):
    return careless.wrap_socket(socket.create_connection((host, port)), server_hostname=name)

def talk(port, text, **names):
    try:
        with connect(port, **names) as peer:
            peer.sendall(text.replace("\n", "\r\n").replace("\1", "\n").encode())
            return peer.makefile("rb").read().decode()
    except ssl.SSLError as error:
        return error.reason
"""


def ask(box, code):
    """The value of a cell that may use the helpers."""
    cell = ast.parse(f"if 'talk' not in dir(): exec({HELPERS!r})\n{code}")
    if isinstance(last := cell.body[-1], ast.Expr):
        last.value = ast.List([last.value])  # a bare string would be shown without its quotes
    return ast.literal_eval(box.value(ast.unparse(cell)) or "[None]")[0]


def statuses(replies):
    return [int(status) for status in re.findall(r"HTTP/1\.1 (\d+)", replies)]


def set_secret(server, value=VALUE, name="token", **options):
    server.call("DELETE", f"/secrets/{name}", **options)
    assert server.call("POST", "/secrets", {"name": name, "value": value}, **options).status == 201


def proxies(server):
    return [pid for pid in server.children() if Path(f"/proc/{pid}/comm").read_text() == "mayfly-proxy\n"]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def pair(authority):
    return authority.issue("site", "DNS:*.one.test,DNS:*.deep.one.test,IP:127.0.0.1")


@pytest.fixture
def make_site():
    made = []
    yield lambda pair=None: made.append(Site(pair)) or made[-1]
    for each in made:
        each.close()


@pytest.fixture
def site(make_site, pair):
    return make_site(pair)


@pytest.fixture(scope="module")
def module_server(command, tmp_path_factory, authority):
    server = serve_with_sites(command, tmp_path_factory.mktemp("server"), authority)
    yield server
    server.close()


@pytest.fixture
def server(module_server, aim):
    set_secret(module_server)
    yield aim(module_server)
    module_server.kill_all()
    assert module_server.stderr == ""


@pytest.fixture
def box(server):
    return server.create(network=rules(api=HEADERS))


@pytest.fixture
def serve(command, tmp_path, authority):
    started = []

    def start(*flags, **options):
        started.append(serve_with_sites(command, tmp_path / f"{len(started)}", authority, *flags, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


# ---- The value stays on the host ----


def memory_of(pid):
    """Each piece of a process's memory that it may write, or that comes from a file."""
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and "kvm" not in line:
                for at in range(start, end, 1 << 24):
                    yield os.pread(memory.fileno(), min(end - at, (1 << 24) + 4096), at)


def found_in(pieces, *texts):
    return {text for piece in pieces for text in texts if text.encode() in piece}


@pytest.mark.skipif(os.getuid() != 0, reason="only root may read a jailed process's memory")
def test_the_server_gets_the_value_and_the_vm_never_holds_it(serve, site):
    server = serve()
    set_secret(server)
    box = server.create(network=rules(api=HEADERS))
    # The control travels the same way as a value would: in a reply, through the proxy.
    control = "control-" + os.urandom(8).hex()
    site.paths["/"] = lambda request: request.reply(200, control.encode())
    ask(box, f"kept = get({site.url()!r}, Authorization='mine')")
    ((_, head),) = site.heads
    assert [value for name, value in head if name in HEADERS] == [*BEARER, LITERAL]

    key = "BEGIN PRIVATE KEY-----\nMIGH"
    (proxy,) = proxies(server)
    wanted = (VALUE, LITERAL, control, key)
    assert found_in(memory_of(proxy), *wanted) >= {VALUE, LITERAL, key}
    assert found_in(memory_of(proxy), KEY) == set()
    monitors = server.children() - {proxy}
    assert set().union(*(found_in(memory_of(pid), *wanted) for pid in monitors)) == {control}

    replies = [box.info(), box.control("snapshots"), box.control("fork"), box.control("pause")]
    assert [reply.status for reply in replies] == [200, 201, 201, 204]
    replies += [server.call("GET", path) for path in ("/secrets", "/v2/sandboxes", "/snapshots", "/metrics")]
    saves = list(server.saved.glob("*.vm"))
    assert len(saves) == 2 and all(found_in([path.read_bytes()], *wanted) == {control} for path in saves)
    logs = [(server.folder / name).read_bytes() for name in ("audit", "stderr")]
    assert b"api.one.test" in logs[0]
    assert found_in([*logs, *(reply.body for reply in replies)], VALUE, LITERAL, "PRIVATE KEY") == set()

    files = [path for path in server.state.rglob("*") if path.is_file()]
    for value, suffix in ((VALUE, ".secret"), (LITERAL, ".record")):
        holders = [path for path in files if value.encode() in path.read_bytes()]
        assert {(path.suffix, path.stat().st_mode & 0o777) for path in holders} == {(suffix, 0o600)}


def test_another_server_gets_nothing(box, site, make_site, pair):
    other, plain = make_site(pair), make_site()
    site.paths["/away"] = lambda request: request.reply(302, Location=other.url("other"))
    site.paths["/down"] = lambda request: request.reply(302, Location=plain.url("api"))
    for path in site.paths:
        assert ask(box, f"get({site.url(path=path)!r}, careless)") == (200, "hello")
    assert site.got("Authorization") == [BEARER, BEARER]
    assert other.got("Authorization") == plain.got("Authorization") == [[]]

    # To a name without a rule, or to an address, the guest may claim what it likes.
    request = "GET / HTTP/1.1\nHost: api.one.test\nConnection: close\n\n"
    for host in ("other.one.test", "127.0.0.1"):
        assert statuses(ask(box, f"talk({other.port}, {request!r}, host={host!r})")) == [200]
    assert other.got("Authorization") == [[], []]

    for name in ("other.one.test", "api.one.test.x", None):
        assert ask(box, f"talk({site.port}, {request!r}, name={name!r})") == "TLSV1_UNRECOGNIZED_NAME"
    assert site.heads == []


GOOD = "GET / HTTP/1.1\nHost: api.one.test\n\n"
POST = "POST / HTTP/1.1\nHost: api.one.test\n"
REFUSED = {
    "GET / HTTP/1.1\nHost: other.one.test\n\n": 421,
    "GET / HTTP/1.1\nHost: api.one.test:1\n\n": 421,
    "GET / HTTP/1.1\nHost: api.one.test@other.one.test\n\n": 421,
    "GET / HTTP/1.1\nHost: api.one.test, other.one.test\n\n": 421,
    "GET / HTTP/1.1\nHost:\n\n": 421,
    "GET https://other.one.test/ HTTP/1.1\nHost: api.one.test\n\n": 421,
    "GET https://api.one.test@other.one.test/ HTTP/1.1\nHost: api.one.test\n\n": 421,
    "GET http://api.one.test/ HTTP/1.1\nHost: api.one.test\n\n": 421,
    "GET / HTTP/1.1\nHost: api.one.test\nHost: other.one.test\n\n": 400,
    "GET / HTTP/1.1\nHost: api.one.test\nHost : other.one.test\n\n": 400,
    "GET / HTTP/1.1\nHost: api.one.test\nA: b\1Host: other.one.test\n\n": 400,
    "GET / HTTP/1.1\nHost: api.one.test\n other.one.test\n\n": 400,
    "GET / HTTP/1.0\n\n": 400,
    "TRACE / HTTP/1.1\nHost: api.one.test\n\n": 405,
    "CONNECT other.one.test:443 HTTP/1.1\nHost: api.one.test\n\n": 405,
    "GET / HTTP/2.0\nHost: api.one.test\n\n": 505,
    "PRI * HTTP/2.0\n\nSM\n\n": 400,
    POST + "Content-Length: 1\nTransfer-Encoding: chunked\n\n0\n\n": 400,
    POST + "Content-Length: 1\nContent-Length: 2\n\nab": 400,
    POST + "Transfer-Encoding: gzip, chunked\n\n0\n\n": 400,
    POST + "Transfer-Encoding: identity\n\n": 400,
    POST + "A: " + "b" * 70000 + "\n\n": 431,
}


def test_each_request_on_a_connection_must_name_its_server_plainly(box, site):
    for request, status in REFUSED.items():
        replies = ask(box, f"talk({site.port}, {GOOD + request + GOOD!r})")
        assert statuses(replies) == [200, status] and "\r\n\r\nmayfly: " in replies, request
        assert site.got("Authorization") == [BEARER], request


def test_a_request_is_written_afresh(box, site):
    requests = [
        f"GET HTTPS://API.one.test.:{site.port}/a?b HTTP/1.1\nHost: API.one.test.:{site.port} \n"
        "authorization: a\nAUTHORIZATION: b\nX_Literal: c\nConnection: Authorization, X-Literal\nEmpty:\n\n",
        POST
        + "Transfer-Encoding: chunked\nTrailer: Authorization\n\n2;x=y\nab\n1\nc\n0\nAuthorization: d\n\n",
        "HEAD / HTTP/1.1\nHost: api.one.test\nConnection: Upgrade\nUpgrade: h2c\n\n",
        # A server might take this body for a request, so nothing may follow it.
        "GET / HTTP/1.1\nHost: api.one.test\nContent-Length: 003\n\nabc",
        GOOD,
    ]
    replies = ask(box, f"talk({site.port}, {''.join(requests)!r})")
    assert statuses(replies) == [200] * 4 and replies.count(hashlib.sha256(b"abc").hexdigest()) == 2
    host, ours = ("Host", "api.one.test"), [("Authorization", *BEARER), ("X-Literal", LITERAL)]
    assert site.heads == [
        ("GET /a?b HTTP/1.1", [("Host", f"API.one.test.:{site.port}"), ("Empty", ""), *ours]),
        ("POST / HTTP/1.1", [host, ("Transfer-Encoding", "chunked"), *ours]),
        ("HEAD / HTTP/1.1", [host, *ours]),
        ("GET / HTTP/1.1", [host, ("Content-Length", "3"), ("Connection", "close"), *ours]),
    ]


def test_a_protocol_in_which_the_server_speaks_first_is_left_alone(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ask(box, f"peer = socket.create_connection(('api.one.test', {listener.getsockname()[1]}))")
        with listener.accept()[0] as peer:
            peer.sendall(b"SSH")
            assert ask(box, "first = peer.recv(9); peer.sendall(b'\\x16 as in TLS'); first") == b"SSH"
            assert peer.recv(99) == b"\x16 as in TLS"


def test_a_server_that_does_not_prove_its_name_gets_nothing(box, make_site, authority, tmp_path):
    pairs = {
        "hostname mismatch": authority.issue("misnamed", "DNS:other.one.test"),
        "has expired": authority.issue("old", "DNS:api.one.test", days=-1),
        "unable to get local issuer": Authority(tmp_path).issue("stranger", "DNS:api.one.test"),
        "handshake with the server failed": None,
    }
    for cause, pair in pairs.items():
        site = make_site(pair)
        status, text = ask(box, f"get('https://api.one.test:{site.port}/')")
        assert status == 502 and cause in text and site.heads == []


def test_a_sandbox_resolves_only_its_owners_secrets(serve, site, tmp_path):
    keys = {name: {"X-API-Key": f"{name}-0123456789abcdef0123456789abcdef"} for name in ("ann", "boss")}
    roles = {"ann": {}, "boss": {"role": "admin"}}
    lines = [json.dumps({"name": name, "key": key["X-API-Key"]} | roles[name]) for name, key in keys.items()]
    (tmp_path / "keys").write_text("\n".join([*lines, json.dumps({"name": "default", "key": KEY})]))
    server = serve("--keys", tmp_path / "keys")
    set_secret(server)
    set_secret(server, "the boss's", headers=keys["boss"])

    def create(name, **fields):
        return Box(
            server, server.call("POST", "/sandboxes", {"templateID": "base"} | fields, keys[name]).json
        )

    call = f"get({site.url()!r}, careless)"
    anns = create("ann", network=rules(api=HEADERS))
    assert ask(anns, call) == (
        502,
        "mayfly: cannot set the header Authorization: the secret Token was not found\n",
    )
    set_secret(server, "ann's", headers=keys["ann"])
    assert ask(anns, call) == (200, "hello")
    # Ann's rules must not send the admin's secrets to the server that she chose.
    snapshot = server.call("POST", f"/sandboxes/{anns.id}/snapshots", {}, keys["ann"]).json["snapshotID"]
    assert ask(create("boss", templateID=snapshot), call) == (200, "hello")
    assert site.got("Authorization") == [["Bearer ann's"], []]

    # Nor may the admin send hers to a server of the admin's choice.
    def redirect(name, headers):
        return server.call("PUT", f"/sandboxes/{anns.id}/network", rules(other=headers), keys[name]).status

    assert [redirect("boss", HEADERS), redirect("boss", {"A": "b"}), redirect("ann", HEADERS)] == [
        403,
        204,
        204,
    ]


# ---- What rules mean ----


def test_e2bs_client_and_a_value_that_changes_under_an_open_connection(server, site):
    Sandbox.create("base").kill()
    sandbox = Sandbox.create("base", network=rules(api={"Authorization": f"Bearer {Secret.fill('token')}"}))
    command = f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{site.url()}\").status)'"
    assert sandbox.commands.run(command).stdout == "200\n" and site.got("Authorization") == [BEARER]
    shown = sandbox.get_info().network["rules"]
    assert shown == rules(api={"Authorization": "${mayfly.hidden}"})["rules"]
    with pytest.raises(Exception, match="give the real value again"):
        sandbox.update_network({"rules": shown})

    box = Box(server, server.call("POST", f"/sandboxes/{sandbox.sandbox_id}/connect", {}).json)
    ask(
        box,
        f"kept = http.client.HTTPSConnection('api.one.test', {site.port}); kept.connect()",
    )
    ask(box, "kept.auto_open = 0")
    again = "kept.request('GET', '/'); reply = kept.getresponse(); (reply.status, reply.read().decode())"
    assert ask(box, again) == (200, "hello")
    Secret.update("token", "${e2b.secrets.token}")
    assert ask(box, again) == (200, "hello")
    sandbox.update_network(rules(api={"Authorization": "${e2b.secrets.token}+${e2b.secrets.token}"}))
    Secret.update("token", "new")
    assert ask(box, again) == (200, "hello")
    Secret.destroy("token")
    assert ask(box, again) == (
        502,
        "mayfly: cannot set the header Authorization: the secret token was not found\n",
    )
    assert site.got("Authorization") == [BEARER, ["Bearer ${e2b.secrets.token}"], ["new+new"]]


def test_a_randomized_placeholder_is_replaced_only_where_the_guest_sent_it(server, site):
    placeholder = Secret.fill(Secret.create("random", VALUE, randomized_placeholder=True))
    network = rules(api={"Key": f" Bearer {placeholder} "}, other={"Key": "${e2b.secrets.random}"})
    box = server.create(network=network)
    for sent in ({"Key": f"Bearer {placeholder}"}, {"Key": placeholder}, {}):
        assert ask(box, f"get({site.url()!r}, **{sent})") == (200, "hello")
    assert site.got("Key") == [BEARER, [], []]
    assert "only through its randomized placeholder" in ask(box, f"get({site.url('other')!r})")[1]
    assert placeholder.encode() not in box.info().body
    Secret.destroy("random")
    assert [ask(box, f"get({site.url()!r}, Key={key!r})")[0] for key in ("", f"Bearer {placeholder}")] == [
        200,
        502,
    ]


def test_the_closest_domain_wins_alone_and_grants_nothing(server, site):
    given = {
        "*.ONE.test.": rule({"A": "wide", "B": "wide"}),
        "*.deep.one.test": rule({"A": "deep"}),
        "x.deep.one.test": [*rule({"a": "first"}), {}, *rule({"A": "exact"})],
        f"y.deep.one.test:{site.port}": rule({"A": "port"}),
        "z.deep.one.test:1": rule({"A": "another port"}),
        "bare.one.test": [],
        "both.test": rule({"A": "not allowed"}),
    }
    box = server.create(network={"rules": given, "denyOut": ["denied.one.test"]})
    names = {
        "deep": "wide",
        "x.deep": "exact",
        "y.deep": "port",
        "z.deep": "deep",
        "xdeep": "wide",
        "bare": None,
    }
    for name in names:
        assert ask(box, f"get({site.url(name)!r}, careless)") == (200, "hello")
    assert [dict(head).get("B") for _, head in site.heads] == ["wide", None, None, None, "wide", None]
    assert site.got("A") == [[value] if value else [] for value in names.values()]
    for url in (site.url("denied"), f"https://both.test:{site.port}/"):
        assert ask(box, f"get({url!r})")[0] == 0
    assert site.heads == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *(
            ({domain: []}, "NAME or")
            for domain in ("*", "*.", "a.*.b", "", "a..", "10.0.0.1", "a:0", "a/b", "a\0b")
        ),
        ({"a.test": [], "A.test.": []}, "twice"),
        ({f"a{number}.test": [] for number in range(129)}, "at most 128"),
        ({"a.test": {}}, "must be a list"),
        ({"a.test": [{"headers": {"A": LITERAL}}]}, "has the form"),
        *(({"a.test": rule({"A": LITERAL + end})}, "control character") for end in ("\n", "\rB: c")),
        *(({"a.test": rule({"A": value})}, "strings without NUL") for value in (LITERAL + "\0", 5)),
        *(({"a.test": rule({name: LITERAL})}, "header's name") for name in ("", "A: b", "A\n")),
        *(({"a.test": rule({name: LITERAL})}, "cannot set") for name in ("Host", "content-length")),
        ({"a.test": rule({"A": LITERAL + "${e2b.secrets.a"})}, "placeholder"),
        ({"a.test": rule({"A": LITERAL + "${e2b.identity.tokens.a}"})}, "placeholder"),
        ({"a.test": rule({"A": "${e2b.secrets.v2.0}", "a": LITERAL})}, "only once"),
        ({"a.test": rule({f"A{number}": LITERAL for number in range(33)})}, "at most 32"),
    ],
)
def test_a_bad_rule_is_refused_without_being_repeated(server, given, cause):
    reply = server.call("POST", "/sandboxes", {"templateID": "base", "network": {"rules": given}})
    assert reply.status == 400 and cause in reply.json["message"] and LITERAL.encode() not in reply.body


def test_rules_come_to_a_live_sandbox_and_go_again(server, site):
    box = server.create()
    state = "import os; (sorted(os.environ), os.path.getsize('/etc/ssl/cert.pem'))"
    variables, size = ask(box, state)
    assert "SSL_CERT_FILE" not in variables
    ask(box, f"early = connect({site.port})")
    assert "CERTIFICATE_VERIFY_FAILED" in ask(box, f"get({site.url()!r})")[1]  # and urllib keeps that context
    assert proxies(server) == []

    assert box.control("network", rules(api=HEADERS), "PUT").status == 204
    assert ask(box, f"get({site.url()!r})") == (200, "hello") and site.got("Authorization") == [BEARER]
    # It began before the rule, and would have gone on without the header.
    assert (
        ask(box, "early.settimeout(30)\ntry: got = early.recv(1)\nexcept ConnectionError: got = b''\ngot")
        == b""
    )
    grown = ask(box, state)[1]
    assert box.control("network", rules(api=HEADERS), "PUT").status == 204
    assert size < grown == ask(box, state)[1]

    assert box.control("network", {}, "PUT").status == 204
    assert ask(box, f"get({site.url()!r}, careless)") == (200, "hello") and site.got("Authorization") == [[]]
    assert "rules" not in box.info().json["network"]


def test_a_sandbox_that_cannot_take_the_certificate_keeps_its_old_rules(server):
    sandbox = Sandbox.create("base")
    sandbox.files.remove("/bin/sh", user="root")
    with pytest.raises(Exception, match="409.*could not be added: /bin/sh: No such file"):
        sandbox.update_network(rules(api=HEADERS))
    assert "rules" not in sandbox.get_info().network


def test_repeats_of_a_creation_that_fails_at_the_certificate_get_one_live_sandbox(server):
    model = server.create()
    files = Sandbox.connect(model.id).files
    files.write("/tmp/slow", "#!/bin/bash\nsleep 2; exit 1")
    model.value("import os; os.chmod('/tmp/slow', 0o755)")
    files.rename("/tmp/slow", "/bin/sh", user="root")
    snapshot = model.control("snapshots").json["snapshotID"]
    model.kill()

    def create(body):
        return server.call("POST", "/sandboxes", body, {"Idempotency-Key": "once"})

    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(create, {"templateID": snapshot, "network": rules(api=HEADERS)})
        eventually(lambda: first.done() or server.call("GET", "/v2/sandboxes").json)
        repeats = list(pool.map(create, [{"templateID": "base"}] * 2))
    assert first.result().status == 409
    assert repeats[0].json == repeats[1].json and Box(server, repeats[0].json).value("6 * 7") == "42"
    assert server.call("DELETE", f"/templates/{snapshot}").status == 204


@pytest.mark.parametrize("way_out", ["mend", "clear"])
def test_a_paused_sandbox_that_cannot_take_the_certificate_says_so_as_it_resumes(server, site, way_out):
    box = server.create(autoResume={"enabled": True})
    files = Sandbox.connect(box.id).files
    ask(box, "x = 'kept'")
    files.rename("/bin/sh", "/bin/aside", user="root")
    assert box.control("pause").status == box.control("network", rules(api=HEADERS), "PUT").status == 204

    waking = box.call("POST", "/execute", {"code": "x = 'changed'"})
    assert ask(box, f"get({site.url()!r}, careless)")[0] == 0 and site.heads == []
    assert box.control("pause").status == 204
    for refusal in (waking, box.control("connect"), box.control("connect")):
        assert refusal.status == 409 and b"could not be added: /bin/sh: No such file" in refusal.body

    if way_out == "mend":
        files.rename("/bin/aside", "/bin/sh", user="root")
    else:
        assert box.control("network", {}, "PUT").status == 204
    assert box.control("connect").status == 200
    assert ask(box, f"x, get({site.url()!r}, careless)") == ("kept", (200, "hello"))
    assert site.got("Authorization") == [BEARER if way_out == "mend" else []]


def test_an_heirs_new_secret_serves_a_sandbox_that_it_inherited(serve, site, tmp_path):
    server = serve()
    box = server.create(network=rules(api=HEADERS))
    assert server.stop() == 0
    (tmp_path / "keys").write_text(json.dumps({"name": "heir", "key": KEY}))
    server.flags += ["--keys", str(tmp_path / "keys")]
    server.start()
    set_secret(server)
    assert ask(box, f"get({site.url()!r})") == (200, "hello") and site.got("Authorization") == [BEARER]


def test_an_image_without_a_list_of_authorities_gets_the_hosts(server, site):
    box = server.create()
    Sandbox.connect(box.id).files.remove("/etc/ssl", user="root")
    assert box.control("network", rules(api=HEADERS), "PUT").status == 204
    assert [ask(box, f"get({site.url(name)!r})")[0] for name in ("api", "other")] == [200, 200]
    assert site.got("Authorization") == [BEARER, []]


def test_rules_and_trust_outlast_pauses_copies_and_restarts(serve, site):
    server = serve()
    set_secret(server)
    box, late = server.create(network=rules(api=HEADERS)), server.create()
    ask(box, "loaded = ssl.create_default_context()")
    snapshot = box.control("snapshots").json["snapshotID"]
    fork = Box(server, box.control("fork").json[0]["sandbox"])
    assert late.control("pause").status == late.control("network", rules(api=HEADERS), "PUT").status == 204
    assert server.stop() == 0
    server.start()
    for each in (box, fork, server.create(templateID=snapshot)):
        assert ask(each, f"get({site.url()!r}, loaded)") == (200, "hello")

    # After a crash the guest is again the one that was saved before it had the certificate.
    for _ in range(2):
        assert late.control("connect", {}).status == 201
        assert ask(late, f"get({site.url()!r})") == (200, "hello")
        server.stop(signal.SIGKILL)
        server.start()
    assert site.got("Authorization") == [BEARER] * 5
    bare = server.create(templateID=snapshot, network={"rules": {}})
    assert ask(bare, f"get({site.url()!r}, careless)") == (200, "hello") and site.got("Authorization") == [[]]


def test_the_hosts_authorities_may_be_in_a_folder(serve, site, authority, tmp_path):
    (tmp_path / "trusted").mkdir()
    (tmp_path / "trusted/root.pem").write_bytes(authority.root.read_bytes())
    subprocess.run(["openssl", "rehash", tmp_path / "trusted"], check=True)
    server = serve(
        environment={"SSL_CERT_FILE": "/dev/null", "SSL_CERT_DIR": f"/dev/null:{tmp_path}/trusted"}
    )
    assert ask(server.create(network=rules(api={"A": "b"})), f"get({site.url()!r})") == (200, "hello")


# ---- Streams ----


def test_events_and_websockets_pass_as_they_come(box, site):
    heard = threading.Event()

    def send_events(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n")
        assert heard.wait(60)
        request.wfile.write(b"4\r\ntwo\n\r\n0\r\n\r\n")

    def shout(request):
        request.wfile.write(
            b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nfirst"
        )
        request.wfile.write(request.rfile.readline().upper())
        request.close_connection = True

    site.paths |= {"/events": send_events, "/socket": shout}
    assert (
        ask(box, f"events = urllib.request.urlopen({site.url(path='/events')!r}); events.readline()")
        == b"one\n"
    )
    heard.set()
    assert ask(box, "events.read()") == b"two\n"

    upgrade = "GET %s HTTP/1.1\nHost: api.one.test\nConnection: keep-alive, Upgrade\nUpgrade: websocket\n\n"
    assert ask(box, f"talk({site.port}, {upgrade % '/socket' + 'raw bytes' + chr(10)!r})").endswith(
        "firstRAW BYTES\r\n"
    )
    assert site.got("Authorization") == [BEARER, BEARER]
    # An upgrade that the server has not granted opens no tunnel.
    false = "GET / HTTP/1.1\nHost: other.one.test\n\n"
    assert statuses(ask(box, f"talk({site.port}, {upgrade % '/' + false!r})")) == [200, 421]


def test_large_bodies_pass_both_ways_in_little_memory(server, box, site):
    block = bytes(range(256)) * 4096
    site.paths["/large"] = lambda request: request.reply(200, block * 48)
    digest = hashlib.sha256(block * 48).hexdigest()
    assert ask(box, f"get({site.url()!r})") == (200, "hello")
    status = Path(f"/proc/{proxies(server)[0]}/status")
    before_kib = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
    code = f"""
blocks = [bytes(range(256)) * 4096] * 48
up = urllib.request.urlopen(urllib.request.Request({site.url()!r}, iter(blocks))).read().decode()
up, hashlib.file_digest(urllib.request.urlopen({site.url(path="/large")!r}), "sha256").hexdigest()"""
    assert ask(box, code) == (digest, digest)
    assert int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) - before_kib < 16 * 1024


def test_interim_early_and_unended_replies_arrive_as_the_server_sent_them(box, site):
    code = f"""
peer = connect({site.port})
peer.sendall(b"PUT / HTTP/1.1\\r\\nHost: api.one.test\\r\\n")
peer.sendall(b"Expect: 100-continue\\r\\nContent-Length: 3\\r\\n\\r\\n")
interim = peer.recv(99); peer.sendall(b"abc"); interim + peer.recv(15)"""
    assert ask(box, code) == b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK"

    def end_by_closing(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nall")
        request.close_connection = True
        if request.path == "/whole":
            request.connection.unwrap()

    site.paths |= {"/whole": end_by_closing, "/cut": end_by_closing}
    code = f"""
def read(path):
    peer = connect({site.port}); peer.suppress_ragged_eofs = False
    peer.sendall(b"GET %s HTTP/1.1\\r\\nHost: api.one.test\\r\\n\\r\\n" % path)
    try: return peer.makefile("rb").read()[-3:]
    except ssl.SSLEOFError: return None
read(b"/whole"), read(b"/cut")"""
    assert ask(box, code) == (b"all", None)

    # This server leaves the body unread, and would take it for the start of the next request.
    site.heads.clear()
    site.paths["/early"] = lambda request: request.reply(413)
    code = f"""
peer = connect({site.port})
peer.sendall(b"POST /early HTTP/1.1\\r\\nHost: api.one.test\\r\\nContent-Length: 5\\r\\n\\r\\n")
first = peer.recv(999); peer.sendall(b"GET /" + {GOOD.replace(chr(10), chr(13) + chr(10)).encode()!r})
(first + peer.makefile("rb").read()).decode()"""
    assert statuses(ask(box, code)) == [413] and site.got("Authorization").count(BEARER) == 1


# ---- The process ----


def test_each_sandbox_has_its_own_proxy_while_it_needs_one(server, site):
    boxes = [server.create(network=rules(api=HEADERS)) for _ in range(2)]
    eventually(lambda: not proxies(server))
    many = f"[talk({site.port}, 'GET / HTTP/1.0\\nHost: api.one.test\\n\\n')[-5:] for _ in range(%d)]"
    assert ask(boxes[0], many % 20) == ["hello"] * 20
    (first,) = proxies(server)
    if os.getuid() == 0:
        eventually(lambda: len(os.listdir(f"/proc/{first}/fd")) == 2)
    assert ask(boxes[1], many % 1) == ["hello"] and len(proxies(server)) == 2
    os.kill(first, signal.SIGKILL)
    eventually(lambda: first not in server.children())
    assert ask(boxes[0], many % 1) == ["hello"]
    assert boxes[0].control("pause").status == boxes[1].kill().status == 204
    eventually(lambda: not proxies(server))


def test_many_connections_at_once_and_the_allowlist_still_cuts_them(server, box, site):
    ask(box, f"peers = [connect({site.port}) for _ in range(100)]")
    request = GOOD.replace("\n", "\r\n").encode()
    ask(box, f"for peer in peers: peer.sendall({request!r})")
    assert ask(box, "{peer.recv(12) for peer in peers}") == {b"HTTP/1.1 200"}
    assert site.got("Authorization") == [BEARER] * 100
    assert box.control("network", rules(api=HEADERS) | {"denyOut": ["api.one.test"]}, "PUT").status == 204
    ask(box, f"for peer in peers:\n try: peer.sendall({request!r})\n except OSError: pass")
    if os.getuid() == 0:
        eventually(lambda: len(os.listdir(f"/proc/{proxies(server)[0]}/fd")) == 2)
    assert site.heads == []
