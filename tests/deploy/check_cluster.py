"""The chart on a real control plane, in namespaces that enforce Pod Security's `restricted` level."""

import json
import shutil

import pytest
from deploy.chart import CHART, NEEDED
from deploy.cluster import Cluster
from serve.harness import eventually

EVERYTHING = NEEDED | {
    "image": {"repository": "mayfly", "tag": "1.10", "pullSecrets": ["puller"]},
    "tls": {"secret": "certificate"},
    "domain": "boxes.test",
    "images": ["dev"],
    "args": ["--image", "dev", "--jobs", 8],
    "env": [{"name": "NO_PROXY", "value": "*"}],
    "cpus": 0.5,
    "volume": {"storageClass": "fast"},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "b"}},
    "podAnnotations": {"a": "b"},
    "nodeSelector": {"kvm": "true"},
    "tolerations": [{"key": "kvm", "operator": "Exists"}],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.start_control_plane()
        yield started


def install(cluster, namespace, chart=CHART, values=NEEDED, release="mayfly"):
    cluster.add_restricted_namespace(namespace)
    words = ["helm", "install", release, chart, "--namespace", namespace, "--values=-"]
    return cluster.attempt(*words, stdin=json.dumps(values))


@pytest.mark.parametrize(
    ("namespace", "values", "release"),
    [("least", NEEDED, "mayfly"), ("most", EVERYTHING, "x" * 53)],
    ids=["least", "most"],
)
def test_its_pods_are_admitted(cluster, namespace, values, release):
    done = install(cluster, namespace, values=values, release=release)
    assert (done.returncode, done.stderr) == (0, "")

    def count(*words):
        return len(cluster.get(*words, "--namespace", namespace))

    # No pod can start here, so there are three only if they are made side by side.
    eventually(lambda: count("pods") == count("persistentvolumeclaims") == 3)
    for service in cluster.get("services", "--namespace", namespace):
        selector = ",".join(map("=".join, service["spec"]["selector"].items()))
        assert count("pods", "--selector", selector) == 3
    eventually(lambda: cluster.get("pdb", "--namespace", namespace)[0]["status"]["expectedPods"] == 3)

    cluster.run(
        "helm", "upgrade", release, CHART, "--namespace", namespace, "--reuse-values", "--set=replicas=4"
    )
    eventually(lambda: count("pods") == 4)


def edited(folder, name, old, new):
    path = shutil.copytree(CHART, folder / "chart") / "templates" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return folder / "chart"


def test_a_pod_with_capabilities_is_refused(cluster, tmp_path):
    install(cluster, "capable", edited(tmp_path, "_helpers.tpl", "drop: [ALL]", "add: [SYS_ADMIN]"))
    eventually(lambda: "violates PodSecurity" in json.dumps(cluster.get("events", "--namespace=capable")))
    assert not cluster.get("pods", "--namespace=capable")


def test_an_invalid_object_is_refused(cluster, tmp_path):
    done = install(cluster, "invalid", edited(tmp_path, "statefulset.yaml", "Parallel", "Together"))
    assert done.returncode != 0
    assert "podManagementPolicy" in done.stderr
