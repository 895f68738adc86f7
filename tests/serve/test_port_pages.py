"""What a page from a sandbox can and cannot do, in a real browser. The server has no key to protect it."""

import json
import shutil

import pytest
from serve.browser import Browser
from serve.harness import eventually
from serve.ports import Site, raw

NAMES = "MAP *.localhost 127.0.0.1, MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    started = Browser(program, tmp_path_factory.mktemp("profile"), f"--host-resolver-rules={NAMES}")
    yield started
    started.close()


@pytest.fixture
def sites(serve):
    server = serve(key=None)
    return Site.start(server), Site.start(server)


def origin(site, port=8000):
    return f"http://{site.host(port).partition(':')[0]}:{site.server.port}"


def visit(browser, url):
    browser.open(url)
    eventually(lambda: browser.evaluate("location.href") == url)


def outcome(browser, promise):
    """What the promise gives, or the name of its error."""
    expression = f"(async () => {promise})().catch((error) => error.name)"
    reply = browser.ask("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
    return reply["result"].get("value")


def fetch(browser, url, **options):
    return outcome(browser, f"(await fetch({json.dumps(url)}, {json.dumps(options)})).text()")


def reply_with(headers, body=""):
    return raw(f"HTTP/1.1 200 OK\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}")


def test_a_page_has_its_own_websockets_and_events(browser, sites):
    visit(browser, f"{origin(sites[0])}/page")
    for source, first in [("WebSocket('/socket')", "hi"), ("EventSource('/events')", "first")]:
        message = f"new Promise((done) => (new {source}).onmessage = (event) => done(event.data))"
        assert outcome(browser, message) == first


def test_a_page_can_use_neither_the_server_nor_another_sandbox(browser, sites):
    site, other = sites
    server = site.server
    visit(browser, f"{origin(site)}/page")
    assert json.loads(fetch(browser, "/sandboxes"))["target"] == "/sandboxes"
    assert fetch(browser, f"{server.url}/sandboxes") == "TypeError"
    assert fetch(browser, f"{server.url}/", headers=other.headers(by_headers=True)) == "TypeError"
    assert fetch(browser, f"{origin(site, 49999)}/contexts", headers=site.box.headers) == "TypeError"
    fetch(browser, "/", headers=other.headers(by_headers=True))
    assert other.box.value("seen") == "[]"
    assert fetch(browser, f"{origin(other)}/page") == "TypeError"

    refused = server.metric('request_errors_total{code="forbidden"}')
    fetch(browser, f"{server.url}/sandboxes", method="POST", mode="no-cors", body="{}")
    assert server.metric('request_errors_total{code="forbidden"}') == refused + 1
    assert len(server.call("GET", "/sandboxes").json) == 2

    browser.evaluate(f"document.body.innerHTML = '<iframe src={server.url}/health></iframe>'")
    eventually(lambda: outcome(browser, "frames[0].document.title") == "SecurityError")


def test_a_service_worker_controls_only_its_own_port(browser, sites):
    site, other = sites
    visit(browser, f"{origin(site)}/page")
    register = "navigator.serviceWorker.register"
    assert outcome(browser, f"{register}('/worker', {{scope: '{site.server.url}/'}})") == "SecurityError"
    outcome(browser, f"{register}('/worker').then(() => navigator.serviceWorker.ready)")
    browser.ask("Page.navigate", url=f"{origin(site)}/any")
    eventually(lambda: browser.evaluate("document.body?.textContent") == "worker")
    for url in (f"{origin(other)}/page", f"{site.server.url}/"):
        visit(browser, url)
        assert browser.evaluate("navigator.serviceWorker.controller === null")


@pytest.mark.parametrize("domain", ["localhost", "boxes.test"])
def test_a_cookie_stays_with_its_sandbox(browser, serve, domain):
    server = serve("--domain", domain, key=None)
    site, other = Site.start(server), Site.start(server)
    visit(browser, f"{origin(other)}/page")
    browser.evaluate("document.cookie = 'other=1'")
    visit(browser, f"{origin(site)}/page")
    fetch(browser, reply_with('Clear-Site-Data: "cookies"'))
    fetch(browser, reply_with(f"Set-Cookie: header=1; Domain={domain}"))
    assert browser.evaluate("document.cookie") == "header=1"
    visit(browser, f"{origin(other)}/page")
    assert browser.evaluate("document.cookie") == "other=1"

    # Under a longer name than localhost, only the Public Suffix List stops a script.
    browser.evaluate(f"document.cookie = 'script=1; Domain={domain}'")
    visit(browser, f"{origin(site)}/page")
    assert ("script" in browser.evaluate("document.cookie")) == (domain != "localhost")


def test_what_a_guest_wrote_is_no_page_on_the_servers_origin(browser, sites):
    site = sites[0]
    url = f"{site.server.url}/"
    visit(browser, url)
    path = reply_with("Cache-Control: max-age=999\r\nSet-Cookie: a=b", "kept")
    assert fetch(browser, path, headers=site.headers(by_headers=True)) == "kept"
    assert "error" in json.loads(fetch(browser, path)) and browser.evaluate("document.cookie") == ""

    # As if a proxy in front had added the two headers to a visit.
    browser.ask("Network.enable")
    browser.ask(
        "Network.setExtraHTTPHeaders", headers={"E2b-Sandbox-Id": site.box.id, "E2b-Sandbox-Port": "8000"}
    )
    try:
        page = "<title>Mayfly</title><script>window.ran = true</script>"
        visit(browser, site.server.url + reply_with("Content-Type: text/html", page))
        assert browser.evaluate("[window.origin, window.ran ?? false]") == ["null", False]
    finally:
        browser.ask("Network.setExtraHTTPHeaders", headers={})

    site.box.call("POST", "/files?path=a.html", page.encode())
    headers = site.box.call("GET", "/files?path=a.html").headers
    assert (headers["Content-Type"], headers["Content-Security-Policy"]) == (
        "application/octet-stream",
        "sandbox",
    )
