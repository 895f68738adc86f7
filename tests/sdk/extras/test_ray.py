"""mayfly.ray on a cluster of two nodes on loopback, against `mayfly grade` on one machine."""

import contextlib
import gzip
import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from processes import descendants, eventually

PROBLEM = {"task_id": "echo", "tests": [{"input": "a", "output": "a"}, {"input": "b", "output": "b"}]}
SOLUTIONS = [
    "import time; time.sleep(0.05); print(input())",
    "import random; print(random.random())",
    "import os; raise ValueError(os.urandom(8))",
    "def (",
]


@pytest.fixture(scope="module")
def cluster(home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this by `make test-sdk-extras`"
    # The folder's name is short because it holds Unix sockets.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="ray") as folder:
        # Without this file Ray asks the clouds' metadata services where it is, even with its statistics off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", folder)
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to loopback
        patch.setenv("RES_OPTIONS", "attempts:0")  # and this keeps it from asking a name server
        patch.setenv("RAY_raylet_start_wait_time_s", "120")
        patch.setenv("RAY_agent_register_timeout_ms", "300000")
        patch.setenv("RAY_worker_register_timeout_seconds", "300")
        import ray
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            for _ in range(2):
                nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, wait=False)
            ray.init(address=nodes.address, log_to_driver=False)
            eventually(lambda: ray.cluster_resources().get("CPU") == 2)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def without_timings(rows):
    return [row | {"cpu_ms": None} for row in rows]


def on_one_machine(command, *words):
    done = subprocess.run([command, "grade", *words, "-o", "-", "--seed", "7"], capture_output=True)
    return without_timings(map(json.loads, done.stdout.splitlines()))


def test_a_dataset_and_an_array(cluster, command, tmp_path):
    import mayfly.ray
    import ray.data

    rows = [PROBLEM | {"code": code} for code in SOLUTIONS * 3]
    (tmp_path / "rows.json").write_text(json.dumps(rows, indent=1))
    expected = on_one_machine(command, tmp_path / "rows.json")
    assert len(expected) == len(rows)
    for samples in (ray.data.from_items(rows, override_num_blocks=3), tmp_path / "rows.json"):
        assert without_timings(mayfly.ray.grade(samples, flags=["--seed", "7"], batch_size=5)) == expected
    with pytest.raises(ValueError, match="--nonsense"):
        list(mayfly.ray.grade(rows, flags=["--nonsense"]))


def test_parquet_and_lists_of_answers(cluster, command, tmp_path):
    import mayfly.ray
    import pandas

    pandas.DataFrame([PROBLEM | {"code": code} for code in SOLUTIONS]).to_parquet(tmp_path / "rows.parquet")
    results = mayfly.ray.grade(tmp_path / "rows.parquet", batch_size=3)
    verdicts = ["passed", "wrong_answer", "runtime_error", "syntax_error"]
    assert [row["verdict"] for row in results] == verdicts

    lists, problems = tmp_path / "lists.json", tmp_path / "problems.jsonl"
    lists.write_text(json.dumps([SOLUTIONS[:2], SOLUTIONS[2:]]))
    problems.write_text(json.dumps([PROBLEM, PROBLEM | {"task_id": "again"}]))
    expected = on_one_machine(command, lists, "--problems", problems)
    assert [row["verdict"] for row in expected] == verdicts
    results = mayfly.ray.grade(lists, problems=problems, flags=["--seed", "7"], batch_size=1)
    assert without_timings(results) == expected


@pytest.mark.parametrize("problem", [PROBLEM, json.dumps(PROBLEM["tests"])])
def test_answers_to_one_problem(cluster, problem):
    import mayfly.ray

    results = mayfly.ray.grade_answers(problem, SOLUTIONS * 2, flags=["--seed", "7"], batch_size=3)
    assert without_timings(results) == without_timings(mayfly.grade_answers(problem, SOLUTIONS * 2, seed=7))
    assert [row["verdict"] for row in mayfly.ray.grade_answers({"tests": []}, [""])] == ["invalid"]


def test_check(cluster):
    import mayfly.ray

    problems = [PROBLEM | {"task_id": place, "solution": code} for place, code in enumerate(SOLUTIONS[:2])]
    found = mayfly.ray.check([*problems, "pass", problems[0]], flags=["--strict"], batch_size=2)
    findings = ["ok", "unwinnable", "free", "unreadable"]
    assert [(row["line"], row["finding"]) for row in found] == list(enumerate(findings, 1))


def is_grading(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[1:2] == [b"grade"]


def freeze_if_grading(raylet):
    """Stops a grader on that node, so that its batch is surely unfinished when the node dies."""
    for pid in filter(is_grading, descendants(raylet)):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
            return is_grading(pid)


def test_a_node_killed_midway_changes_no_row(cluster, command, tmp_path):
    import mayfly.ray

    lines = [json.dumps({"task_id": "echo", "solution": code}) for code in SOLUTIONS * 60]
    lines[8], lines[99], lines[100] = "[1]", "", "{broken"
    samples, problems = tmp_path / "samples.jsonl.gz", tmp_path / "problems.jsonl"
    samples.write_bytes(gzip.compress("\n".join(lines).encode()))
    problems.write_text(json.dumps(PROBLEM))
    expected = on_one_machine(command, samples, "--problems", problems, "-j", "8")
    verdicts = {"passed", "wrong_answer", "runtime_error", "syntax_error", "invalid"}
    assert {row["verdict"] for row in expected} == verdicts

    [node] = cluster.worker_nodes
    raylet = node.all_processes["raylet"][0].process.pid
    results = []
    for row in mayfly.ray.grade(samples, problems=problems, flags=["--seed", "7"], batch_size=8):
        results.append(row)
        if cluster.worker_nodes and len(results) < len(expected) - 24 and freeze_if_grading(raylet):
            doomed = descendants(raylet)
            cluster.remove_node(node, allow_graceful=False)
            for pid in doomed:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    assert not cluster.worker_nodes, "the second node was never caught grading"
    assert without_timings(results) == expected
