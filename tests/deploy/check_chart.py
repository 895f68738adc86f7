"""The chart against the real server: its arguments start one, and its alerts read what one reports."""

import contextlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from deploy.chart import CHART, NEEDED, helm_template, render, render_pod
from serve.authority import Authority
from serve.harness import KEY, Server, eventually

PEERS = "mayfly-peers.team.svc.cluster.local"

# Runs the server, and asks it what the probes, a client and Prometheus would.
VISIT = """
"$@" >&2 &
for url in $PROBES; do curl -fksS --retry 600 --retry-delay 1 --retry-connrefused -o /dev/null "$url"; done
curl -fsS -H "X-API-Key: $KEY" "$URL/v1/run" -d '{"code": "print(6 * 7)"}' -w '\n'
curl -fsS -H "X-API-Key: $KEY" "$URL/sandboxes" -d '{"templateID": "base"}' -w '\n'
curl -fsS -H "X-API-Key: $KEY" "$URL/v1/nodes" -w '\n'
curl -fsS -H "Authorization: Bearer $METRICS_KEY" "$SCRAPE" -o /dev/null
kill $! && wait $!
"""


@pytest.mark.parametrize("tls", ["", "certificate"])
def test_the_pod_s_arguments_start_a_server(command, tmp_path, tls):
    """It has the pod's mounts, and a network of its own."""
    values = {"tls": {"secret": tls}, "domain": "boxes.test", "args": ["--max-output", 2000000]}
    objects = render(**values, replicas=1, monitoring={"serviceMonitor": True})
    pod = objects["StatefulSet", "mayfly"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (scrape,) = objects["ServiceMonitor", "mayfly"]["spec"]["endpoints"]
    assert objects["Service", PEERS.split(".")[0]]["spec"]["clusterIP"] == "None"

    authority = Authority(tmp_path / "authority")
    pair = authority.issue("pod", f"DNS:{PEERS}")
    keys = [{"name": "team", "key": KEY}, {"name": "scraper", "key": KEY[::-1], "role": "metrics"}]
    secrets = {
        "mayfly-keys": {"keys.jsonl": "\n".join(map(json.dumps, keys)), "metrics-key": KEY[::-1]},
        "certificate": {
            name: path.read_text()
            for name, path in zip(["tls.crt", "tls.key", "ca.crt"], [*pair, authority.root], strict=True)
        },
    }
    (tmp_path / "hosts").write_text(f"127.0.0.1 {PEERS}\n")
    words = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/"]
    words += ["--dev-bind", "/dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/var/lib"]
    words += ["--ro-bind", tmp_path / "hosts", "/etc/hosts", "--ro-bind", authority.root, "/run/root.crt"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        (folder := tmp_path / mount["name"]).mkdir()
        if secret := volumes.get(mount["name"], {}).get("secret"):
            for name, text in secrets[secret["secretName"]].items():
                (folder / name).write_text(text)
        if mount["mountPath"] != "/tmp":  # the build may be there
            words += ["--ro-bind" if mount.get("readOnly") else "--bind", folder, mount["mountPath"]]

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probes = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    (served,) = objects["Service", "mayfly"]["spec"]["ports"]
    credentials = scrape["authorization"]["credentials"]
    scraped_name = scrape["tlsConfig"]["serverName"] if tls else PEERS
    environment = {
        "PATH": os.environ["PATH"],
        "MAYFLY_HOME": "/var/lib/mayfly",
        "CURL_CA_BUNDLE": "/run/root.crt",
        "KEY": KEY,
        "METRICS_KEY": secrets[credentials["name"]][credentials["key"]],
        "PROBES": " ".join(f"{p['scheme']}://127.0.0.2:{ports[p['port']]}{p['path']}" for p in probes),
        "URL": f"{served['appProtocol']}://{PEERS}:{ports[served['targetPort']]}",
        "SCRAPE": f"{scrape['scheme']}://{scraped_name}:{ports[scrape['port']]}/metrics",
    }
    assert {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}} in container["env"]
    arguments = [word.replace("$(POD_NAME)", "mayfly-0") for word in container["args"]]
    words += ["sh", "-ec", VISIT, "sh", command, *arguments]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    result, sandbox, nodes = map(json.loads, done.stdout.splitlines())
    assert (result["stdout"], sandbox["domain"], nodes["node"]) == ("42\n", "boxes.test", "mayfly-0")
    assert list((tmp_path / "state").rglob(f"{sandbox['sandboxID']}.record")), "it is paused on the volume"


def test_the_grace_period_follows_the_values():
    shutdown = {"drainSeconds": 100, "filesMiB": 1000000, "volumeMiBPerSecond": 200}
    pod = render_pod(memoryMiB=1000000, shutdown=shutdown)
    assert 100 + 10000 < pod["terminationGracePeriodSeconds"] < 100 + 10000 + 60
    assert pod["containers"][0]["resources"]["limits"]["memory"] == "1000000Mi"


@pytest.mark.parametrize(("replicas", "founders"), [(1, "0"), (2, "01"), (5, "01")])
def test_a_new_group_needs_the_first_two_pods(replicas, founders):
    (container,) = render_pod(replicas=replicas)["containers"]
    given = [word for word in container["args"] if word.startswith("--founder")]
    assert given == [f"--founder=mayfly-{number}" for number in founders]


def test_odd_values_arrive_as_they_were_written():
    args = ["two words", 'it\'s "quoted"', "*.one.test", "", 20000000, 0.5]
    pod = render_pod(args=args, cpus="500m", nodeSelector=None)
    assert pod["containers"][0]["args"][-len(args) :] == list(map(str, args))
    assert pod["containers"][0]["resources"]["requests"]["cpu"] == "500m"
    assert pod["nodeSelector"] == {"kubernetes.io/arch": "amd64"}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"kvm": {"group": 993}}, "repository"),
        ({"image": {"repository": "mayfly"}}, "group"),
        (NEEDED | {"replica": 2}, "replica"),
        (NEEDED | {"replicas": None}, "replicas"),
        (NEEDED | {"memoryMiB": None}, "memoryMiB"),
        (NEEDED | {"memoryMiB": "8Gi"}, "memoryMiB"),
        (NEEDED | {"cpus": "two"}, "cpus"),
        (NEEDED | {"args": [10**20]}, "args"),
        (NEEDED | {"shutdown": {"volumeMiBPerSecond": 0}}, "volumeMiBPerSecond"),
    ],
)
def test_bad_values_are_named(values, named):
    done = helm_template(values)
    assert done.returncode != 0
    assert named in done.stderr


def test_the_chart_has_the_command_s_version(command):
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert subprocess.check_output([command, "--version"], text=True) == f"mayfly {version}\n"


def scrape(server):
    lines = server.call("GET", "/metrics").body.decode().splitlines()
    return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}


def repeated(before, after, job="mayfly-peers"):
    """The series of a server that does once a minute what it did between two scrapes."""
    for name, last in after.items():
        metric, _, labels = name.rstrip("}").partition("{")
        labels = ",".join(filter(None, [labels, f'namespace="team",job="{job}",pod="mayfly-0"']))
        step = last - before.get(name, 0) if metric.endswith(("_total", "_bucket", "_count", "_sum")) else 0
        yield {"series": f"{metric}{{{labels}}}", "values": f"{last:f}+{step:f}x30"}


@pytest.fixture
def assert_firing(tmp_path):
    def check(series, *expected, slow_s=100):
        objects = render(monitoring={"alerts": True, "slowStartSeconds": slow_s})
        (tmp_path / "rules").write_text(json.dumps(objects["PrometheusRule", "mayfly"]["spec"]))
        question = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "25m",
            "exp_samples": [{"labels": f'{{alertname="Mayfly{name}"}}', "value": 1} for name in expected],
        }
        test = {"interval": "1m", "input_series": list(series), "promql_expr_test": [question]}
        (tmp_path / "test").write_text(json.dumps({"rule_files": ["rules"], "tests": [test]}))
        done = subprocess.run(
            ["promtool", "test", "rules", tmp_path / "test"], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return check


def test_each_alert_fires_for_its_own_trouble_alone(command, tmp_path, assert_firing):
    server = Server(command, tmp_path / "server", "--jobs=1", "--allow=allowed.test")

    def during(work, **options):
        before = scrape(server)
        work()
        return repeated(before, scrape(server), **options)

    def time_out():
        assert server.run("while True: pass", timeout=0.02)["status"] == "timeout"

    def queue():
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(server.run, ["import time; time.sleep(0.3)"] * 3))

    with contextlib.closing(server):
        assert_firing(during(lambda: [time_out(), server.create(), *map(server.run, ["1"] * 9)]))
        assert_firing(during(time_out), "Timeouts")
        assert_firing(during(time_out, job="another-peers"))
        assert_firing(during(lambda: server.run("x = 'x' * 99000000", memory_mib=64)), "MemoryKills")
        assert_firing(during(server.create), "SlowSandboxStarts", slow_s=0.0001)
        assert_firing(during(queue), "SlowCallStarts", slow_s=0.1)
        reach = "import socket; socket.gethostbyname('denied.test')"
        assert_firing(during(lambda: [server.run(reach), server.run(reach)]), "DeniedConnections")


def test_the_alerts_about_the_group(command, tmp_path, assert_firing):
    keys = tmp_path / "keys"
    keys.write_text(json.dumps({"name": "ops", "key": KEY, "role": "admin"}))
    gone = Server(command, tmp_path / "gone")
    gone.close()
    flags = ["--keys", keys, "--node=a", f"--peers=b={gone.url}"]
    with contextlib.closing(Server(command, tmp_path / "server", *flags)) as server:
        eventually(lambda: server.metric('nodes{state="down"}'))
        eventually(lambda: server.call("GET", "/health").status == 200, 120)  # or no Service would reach it
        assert_firing(repeated(*[scrape(server)] * 2), "NodeDown")
        keys.write_text("{")
        eventually(lambda: server.metric("keys_file_broken"))
        assert_firing(repeated(*[scrape(server)] * 2), "NodeDown", "KeysFileBroken")
