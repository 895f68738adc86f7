"""A node that is new to a group answers for templates and secrets only once it knows the group's."""

import contextlib

import pytest
from serve.authority import Authority
from serve.harness import eventually
from serve.nodes import Group, assert_unavailable, states
from serve.pods import NAME, Pods
from serve.sharing import Relay
from serve.templates import holding, word_of

SECRET = {"name": "kept", "value": "v"}


def create(node, template="base"):
    return node.call("POST", "/sandboxes", {"templateID": template})


def await_health(*nodes):
    eventually(lambda: all(node.call("GET", "/health").status == 200 for node in nodes))


@pytest.mark.parametrize("is_tls", [False, True], ids=["plain", "tls"])
def test_one_pod_becomes_three_and_one_again(command, tmp_path, is_tls):
    with Pods(command, tmp_path, Authority(tmp_path / "authority") if is_tls else None) as pods:
        pods.publish(2)
        old = pods.add_pod("old", 2)
        holding(old, "base", "ours")
        assert old.call("POST", "/secrets", SECRET).status == 201
        assert old.stop() == 0

        pods.publish()
        second = pods.add_pod("second", 3)
        assert_unavailable(second.call("GET", "/health"), NAME)
        assert_unavailable(create(second), NAME)
        assert second.run("print(1)")["stdout"] == "1\n"
        pods.publish(2, 3, 4)
        third = pods.add_pod("third", 4)
        assert_unavailable(third.call("GET", "/secrets/kept"), f"127.0.0.2:{pods.port}")

        old.start()
        await_health(old, second, third)
        assert [word_of(node, "base") for node in (second, third)] == ["ours"] * 2
        assert third.call("DELETE", "/secrets/kept").status == 204
        holding(third, "later", "theirs")
        assert word_of(old, "later") == "theirs"

        assert (third.stop(), second.stop()) == (0, 0)
        pods.publish(2)
        assert [word_of(old, name) for name in ("base", "later")] == ["ours", "theirs"]
        assert old.call("GET", "/secrets").json == []


def test_new_pods_that_find_only_each_other_wait_for_the_founder(command, tmp_path):
    with Pods(command, tmp_path) as pods:
        pods.publish(2)
        old = pods.add_pod("old", 2, "--founder", "old")
        holding(old, "base", "ours")
        assert old.stop() == 0

        pods.publish(3, 4)
        new = [pods.add_pod(f"new{number}", number, "--founder", "old") for number in (3, 4)]
        for node in new:
            assert_unavailable(create(node), "heard from old")
        pods.publish(2, 3, 4)
        old.start()
        await_health(old, *new)
        assert [word_of(node, "base") for node in new] == ["ours"] * 2

        assert old.stop() == 0
        pods.publish(3, 4, 5)
        latest = pods.add_pod("latest", 5, "--founder", "old")
        await_health(latest)
        assert word_of(latest, "base") == "ours"


def test_a_retired_node_that_starts_out_of_reach_does_not_guess_what_a_name_means(command, tmp_path):
    with Pods(command, tmp_path) as pods:
        pods.publish(2, 3)
        kept, retired = pods.add_pod("kept", 2), pods.add_pod("retired", 3)
        await_health(kept, retired)
        assert retired.stop() == 0
        pods.publish(2)
        eventually(lambda: kept.call("DELETE", "/v1/nodes/retired").status == 204)
        eventually(lambda: kept.call("POST", "/v3/templates", {"name": "base"}).status == 202)
        holding(kept, "base", "ours")
        assert kept.stop() == 0

        pods.publish(3)
        retired.start()
        assert_unavailable(create(retired), "heard from kept")


def test_a_founder_that_has_lost_its_folder_waits_for_the_other(command, tmp_path):
    with Pods(command, tmp_path) as pods:
        founders = ["--founder", "a", "--founder", "b"]
        pods.publish(2, 3)
        a, b = pods.add_pod("a", 2, *founders), pods.add_pod("b", 3, *founders)
        await_health(a, b)
        assert a.call("POST", "/secrets", SECRET).status == 201
        assert (a.stop(), b.stop()) == (0, 0)

        pods.publish(4)
        empty = pods.add_pod("a", 4, *founders)
        assert_unavailable(empty.call("GET", "/secrets/kept"), "heard from b")
        pods.publish(3, 4)
        b.start()
        await_health(empty, b)
        assert empty.call("GET", "/secrets/kept").status == 200


def test_the_last_to_stop_does_not_go_on_alone_since_it_may_have_been_retired(command, tmp_path):
    with Pods(command, tmp_path) as pods:
        pods.publish(2, 3)
        kept, last = pods.add_pod("kept", 2), pods.add_pod("last", 3)
        await_health(kept, last)
        assert kept.call("POST", "/secrets", SECRET).status == 201
        assert (kept.stop(), last.stop()) == (0, 0)
        pods.publish(2)
        kept.start()
        eventually(lambda: kept.call("DELETE", "/v1/nodes/last").status == 204)
        eventually(lambda: kept.call("DELETE", "/secrets/kept").status == 204)
        assert kept.stop() == 0

        pods.publish(3)
        last.start()
        assert_unavailable(last.call("GET", "/secrets/kept"), "heard from kept")


def test_new_nodes_do_not_vouch_for_each_other_even_after_a_restart(command, tmp_path):
    with Group(command, tmp_path) as group:
        ports = {name: group.reserve_port() for name in "abc"}
        peers = [f"{name}=http://127.0.0.1:{port}" for name, port in ports.items()]
        b, c = (group.add(ports[name], "--node", name, "--peers", *peers) for name in "bc")
        assert_unavailable(create(b, "python"), "heard from a")
        assert b.stop() == 0
        b.start()
        assert_unavailable(create(b), "heard from a")
        a = group.add(ports["a"], "--node", "a", "--peers", *peers)
        assert [create(node).status for node in (a, b, c)] == [201] * 3


def test_an_image_is_not_called_lost_while_another_node_hears_its_builder(command, tmp_path):
    with Group(command, tmp_path) as group:
        ports = {name: group.reserve_port() for name in "abc"}

        def add(name):
            return group.add(ports[name], environment={"MAYFLY_HOME": str(tmp_path / name)})

        a, b, c = map(add, "abc")
        holding(a, "far", "away")
        for name, node, others in [("a", a, "b"), ("b", b, "ac"), ("c", c, "b")]:
            assert node.stop() == 0
            node.flags += [
                "--node",
                name,
                "--peers",
                *(f"{each}=http://127.0.0.1:{ports[each]}" for each in others),
            ]
            node.start()
        eventually(lambda: c.call("GET", "/templates/far").status == 200)
        assert_unavailable(create(c, "far"), "from the node a")


def test_a_new_node_learns_whom_another_waits_for(command, tmp_path):
    """The node that has the last change has left DNS, and word of it is slow to come."""
    with Group(command, tmp_path) as group:
        ports = {name: group.reserve_port() for name in ("first", "last", "new")}
        relay = group.enter_context(contextlib.closing(Relay(lambda: [ports["first"]])))
        addresses = [f"127.0.0.1:{port}" for port in ports.values()]
        first = group.add(ports["first"], "--node", "first", "--peers", addresses[1])
        last = group.add(ports["last"], "--node", "last", "--peers", addresses[0])
        await_health(first, last)
        assert first.call("POST", "/secrets", SECRET).status == 201
        assert first.stop() == 0
        assert last.call("DELETE", "/secrets/kept").status == 204
        assert last.stop() == 0

        relay.change_reply = lambda target, data: None if "roster" in target else data
        first.flags[-1] = addresses[2]
        first.start()
        new = group.add(ports["new"], "--node", "new", "--peers", relay.url)
        assert_unavailable(new.call("GET", "/secrets/kept"), "heard from first")
        relay.change_reply = lambda target, data: data
        eventually(lambda: "last" in states(new))
        assert_unavailable(new.call("GET", "/secrets/kept"), "heard from last")
        assert_unavailable(first.call("GET", "/secrets/kept"), "heard from last")
