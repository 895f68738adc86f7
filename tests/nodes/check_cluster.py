"""What `make test-nodes` runs: E2B's client, through nginx, while a node is restarted or cut off."""

import e2b
import httpx
import pytest
from nodes.cluster import DOMAIN, Cluster
from nodes.witness import Witness
from serve.harness import KEY, eventually


@pytest.fixture(scope="module")
def cluster(command, tmp_path_factory):
    with Cluster(command, tmp_path_factory.mktemp("cluster")) as started:
        yield started


def missing():
    reply = httpx.get(f"https://api.{DOMAIN}/v2/sandboxes", headers={"X-API-Key": KEY}, timeout=60)
    return reply.raise_for_status().headers.get("Mayfly-Missing-Nodes")


def assert_unavailable(witness):
    for call in (witness.sandbox.is_running, witness.sandbox.kill, witness.sandbox.get_info):
        with pytest.raises(
            (e2b.SandboxException, e2b.ServiceBusyException), match="503.*the node mayfly-.* is unavailable"
        ):
            call()
    assert witness.fetch().status_code == 503


@pytest.mark.parametrize("number", [0, 1, 2])
def test_a_restart_loses_nothing_and_the_others_never_notice(cluster, number):
    eventually(lambda: not any(missing() for _ in cluster.nodes))
    witnesses = [Witness(node) for node in cluster.nodes]
    node, resting = cluster.nodes[number], witnesses.pop(number)
    resting.check()
    with witnesses[0].in_steady_use(), witnesses[1].in_steady_use():
        witnesses[0].await_rounds(3)
        node.stop()
        assert_unavailable(resting)
        assert missing() == node.name
        witnesses[0].await_rounds(3)
        node.start()
        resting.check()
        witnesses[1].await_rounds(10)
    assert [witness.errors for witness in witnesses] == [[], []]


def test_a_node_that_is_cut_off_is_unavailable(cluster):
    far, near = Witness(cluster.nodes[1]), Witness(cluster.nodes[2])
    with cluster.nodes[1].cut_off():
        assert_unavailable(far)
        assert missing() == "mayfly-1"
        near.check()
    eventually(lambda: not any(missing() for _ in range(9)))
    far.check()
