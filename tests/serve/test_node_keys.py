"""While the nodes' keys files differ, no call is carried out under two names."""

import pytest
from serve.harness import eventually
from serve.nodes import MISSING, Group, assert_unavailable, through
from serve.team import USUAL, Team, key_of

SWAPPED = USUAL | {"alice": {"key": key_of("bob")}, "bob": {"key": key_of("alice")}}


@pytest.mark.parametrize(
    ("name", "grants"), [("alice", SWAPPED), ("root", USUAL | {"root": {}})], ids=["name", "role"]
)
def test_a_key_that_means_something_else_on_another_node(command, tmp_path, name, grants):
    with Group(command, tmp_path) as group:
        near, far = group.start("ab", make=Team)
        eventually(lambda: far.call("GET", "/secrets").status == 200)
        box = through(near[name], far["alice"].create())
        snapshot = box.control("snapshots", {}).json["snapshotID"]
        judged = far["alice"].call("POST", "/judge0/submissions", {"language_id": 71, "source_code": "1"})
        bobs = far["bob"].create()

        far.reload(grants)
        for reply in (
            box.info(),
            box.kill(),
            through(near[name], bobs).kill(),
            near[name].call("GET", f"/sandboxes/{box.id}", headers={"Mayfly-Caller": "bob"}),
            near[name].call("POST", "/sandboxes", {"templateID": snapshot}),
            near[name].call("GET", f"/judge0/submissions/{judged.json['token']}"),
            near[name].call("GET", f"/judge0/submissions/batch?tokens={judged.json['token']}"),
        ):
            assert_unavailable(reply, "keys differ")
        listed = near[name].call("GET", "/v2/sandboxes")
        assert (listed.json, listed.headers[MISSING]) == ([], "b")
        assert box.value("6 * 7") == "42"

        far.reload(USUAL)
        assert (box.info().status, bobs.info().status) == (200, 200)


def test_an_admin_or_the_only_key_may_retire_a_node(serve_team):
    node = serve_team("--node", "a")

    def may(name):
        return {403: False, 404: True}[node[name].call("DELETE", "/v1/nodes/unknown").status]

    node.reload({"alice": {}, "scraper": {"role": "metrics"}})
    assert (may("alice"), may("scraper")) == (True, False)
    node.reload(USUAL | {"default": {}})
    assert (may("alice"), may("default"), may("root")) == (False, False, True)
    assert node.stop() == 0
