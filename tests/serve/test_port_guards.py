"""Who may use a sandbox's ports, and what a program there can learn or do through them."""

import pytest
from serve.harness import KEY, Box
from serve.ports import Site, raw

TRAFFIC = "E2B-Traffic-Access-Token"


def token(site):
    return {TRAFFIC: site.box.access["trafficAccessToken"]}


def test_private_ports_need_their_own_traffic_token(serve):
    server = serve()
    site = Site.start(server, network={"allowPublicTraffic": False}, autoResume={"enabled": True})
    (forked,) = site.box.control("fork", {}).json
    copy = Site(Box(server, forked["sandbox"]))
    assert site.box.control("network", {}, "PUT").status == 204
    assert site.box.control("network", {"allowPublicTraffic": True}, "PUT").status == 400
    server.stop()
    server.start()

    for by_headers in (False, True):
        for wrong in ({}, token(copy), {TRAFFIC: KEY}, {"X-API-Key": KEY}):
            assert site.call(headers=wrong, by_headers=by_headers).status == 403
    assert "'e2b-traffic-access-token' is missing" in copy.call().json["message"]
    assert site.box.info().json["state"] == "paused"
    assert (
        site.call(headers=token(site)).status == copy.call(headers=token(copy), by_headers=True).status == 200
    )


def test_the_operator_may_make_ports_private_by_default(serve):
    server = serve("--private-ports")
    assert Site.start(server).call().status == 403
    assert Site.start(server, network={"allowPublicTraffic": True}).call().status == 200


@pytest.mark.parametrize("by_headers", [False, True])
def test_code_and_files_need_the_access_token(server, by_headers):
    site = Site.start(server)
    access = {"X-Access-Token": site.box.access["envdAccessToken"]}
    for port, method, path in [
        (49999, "POST", "/execute"),
        (49983, "GET", "/files?path=/etc/passwd"),
        (49983, "POST", "/process.Process/List"),
        (49983, "GET", "/health"),
    ]:
        statuses = [
            site.call(path, method, {"code": ""}, headers, port=port, by_headers=by_headers).status
            for headers in ({}, token(site), {"X-Access-Token": token(site)[TRAFFIC]}, access)
        ]
        assert statuses[:3] == [401] * 3 and statuses[3] in (200, 204), path


def test_a_sandboxs_names_have_no_route_of_the_servers_or_of_another_sandbox(server):
    site, other = Site.start(server), Site.start(server)
    for path in ("/", "/page.js", "/sandboxes", "/metrics"):
        assert site.call(path, headers={"X-API-Key": KEY}, port=49983).status == 404
        assert site.call(path, headers={"X-API-Key": KEY}).json["target"] == path
    assert site.call("/contexts", headers=other.box.headers, port=49999).status == 401
    site.call("/mine", headers=other.headers(by_headers=True))
    assert other.box.value("seen") == "[]"


@pytest.mark.parametrize("by_headers", [False, True])
def test_no_secret_reaches_the_guest(server, by_headers):
    site, other = Site.start(server), server.create()
    mine = site.box.access["envdAccessToken"]
    for secrets in [
        {"X-API-Key": KEY, "X-Auth-Token": KEY, "Authorization": f"bearer {KEY}", "X-Access-Token": mine},
        {"X-Access-Token": other.access["envdAccessToken"], TRAFFIC: other.access["trafficAccessToken"]},
        token(site),
    ]:
        arrived = dict(site.call(headers=secrets, by_headers=by_headers).json["headers"])
        assert set(arrived) == {"Host", "Accept-Encoding", "Connection"}
    for query in (f"key={KEY}", f"a&key=%65{KEY[1:]}"):
        assert site.call(f"/?{query}", by_headers=by_headers).status == 400
    assert site.call("/?key=the+sites", by_headers=by_headers).status == 200


def test_a_reply_sets_nothing_beyond_its_own_origin(server):
    site = Site.start(server)
    path = raw(
        "HTTP/1.1 200 OK\r\nSet-Cookie: domain=a; Path=/;\tdOmain = localhost; HttpOnly;Domain=b\r\n"
        'Clear-Site-Data: "cookies"\r\nCache-Control: max-age=99\r\nAccess-Control-Allow-Origin: *\r\n'
        "Connection: Content-Security-Policy\r\nContent-Length: 0\r\n\r\n"
    )
    assert dict(site.call(path).headers) == {
        "Set-Cookie": "domain=a; Path=/; HttpOnly",
        "Cache-Control": "max-age=99",
        "Access-Control-Allow-Origin": "*",
        "Content-Length": "0",
    }
    assert dict(site.call(path, by_headers=True).headers) == {
        "Cache-Control": "no-store",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Content-Length": "0",
    }


def test_a_server_without_a_key_answers_no_rebound_name_or_other_origin(serve):
    site = Site.start(serve(key=None))
    origin = {"Origin": f"http://{site.host()}"}
    assert site.call(headers={"Origin": "http://a.test"}).status == 200
    assert site.call(headers={"Host": f"8000-{site.box.id}.rebound.test"}).status == 403
    assert site.call(headers={"Host": "rebound.test"}, by_headers=True).status == 403
    assert site.call(headers=origin, by_headers=True).status == 403
    assert site.server.call("GET", "/sandboxes", None, origin).status == 403
    assert site.call("/contexts", headers=token(site), port=49999).status == 200
    assert site.call("/contexts", headers=token(site) | origin, port=49999).status == 403
