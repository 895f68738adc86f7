"""The usual HTTPS clients in `dev` trust a sandbox's authority, whenever its rules come."""

import os

import pytest
from e2b_code_interpreter import Sandbox
from serve.authority import Authority
from serve.sites import Site, rules, serve_with_sites

FETCH = 'fetch("URL").then((reply) => reply.text())'
CELLS = [
    ("python", "import urllib.request; urllib.request.urlopen('URL').read().decode()"),
    ("python", "import requests; requests.get('URL').text"),
    ("python", "import httpx; httpx.get('URL').text"),
    (
        "python",
        "import aiohttp\nasync with aiohttp.request('GET', 'URL') as got: text = await got.text()\ntext",
    ),
    ("javascript", f"await {FETCH}"),
    ("bash", "curl -sS URL"),
]
COMMANDS = {
    "curl -sS URL": "hello",
    "sudo curl -sS URL": "hello",
    "wget -qO- URL": "hello",
    f"node -e '{FETCH}.then(console.log)'": "hello",
    "git ls-remote URLrepository": "refs/heads/main",
    "pip index versions --disable-pip-version-check --index-url URLsimple some": "1.0",
    "sudo update-ca-certificates --fresh && curl -sS URL": "hello",
}


@pytest.fixture
def site(command, installed, tmp_path, monkeypatch):
    authority = Authority(tmp_path / "authority")
    site = Site(authority.issue("site", "DNS:api.one.test"))
    site.paths = {
        "/repository/info/refs?service=git-upload-pack": lambda got: got.reply(
            200, b"1" * 40 + b"\trefs/heads/main\n"
        ),
        "/repository/HEAD": lambda got: got.reply(200, b"ref: refs/heads/main\n"),
        "/simple/some/": lambda got: got.reply(
            200, b'<a href="some-1.0.tar.gz">x</a>', **{"Content-Type": "text/html"}
        ),
    }
    home = {"MAYFLY_HOME": os.environ["MAYFLY_STOCK_HOME"]}
    server = serve_with_sites(
        command, tmp_path / "server", authority, "--image", installed("dev"), environment=home
    )
    for name, value in {"API_URL": server.url, "SANDBOX_URL": server.url, "API_KEY": server.key}.items():
        monkeypatch.setenv(f"E2B_{name}", value)
    assert server.call("POST", "/secrets", {"name": "token", "value": "held"}).status == 201
    yield site
    server.close()
    site.close()


@pytest.mark.parametrize("is_late", [False, True])
def test_unmodified_clients_get_the_header(site, is_late):
    network = rules(api={"Authorization": "${e2b.secrets.token}"})
    sandbox = Sandbox.create("dev", network={} if is_late else network)
    if is_late:
        for language, code in CELLS:
            assert sandbox.run_code(code.replace("URL", site.url()), language=language).error, code
        sandbox.update_network(network)

    def check(what, printed, wanted):
        assert wanted in printed, what
        assert {tuple(values) for values in site.got("Authorization")} == {("held",)}, what

    for language, code in CELLS:
        check(code, str(sandbox.run_code(code.replace("URL", site.url()), language=language)), "hello")
    for line, wanted in COMMANDS.items():
        check(line, sandbox.commands.run(line.replace("URL", site.url()), timeout=600).stdout, wanted)
