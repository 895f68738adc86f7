"""Large answers and large rows: they get the right verdicts, and hold up nothing."""

import json
import os
import random
import resource
import subprocess

import pytest

PAD = "x" * (3 << 20)


def call(expression, output):
    return {
        "code": f"def f(): return {expression}",
        "fn_name": "f",
        "tests": [{"input": [], "output": output}],
    }


def test_dicts_are_equal_in_any_order(expect):
    generator = random.Random(1)
    cases = []
    for size in range(40):
        keys = generator.sample(["", "\0", "a\0b", "a\0c", "é", *map(str, range(200))], size)
        wanted = {key: {"b": key, "a": [1]} for key in keys}
        given = {key: {"a": [1.0], "b": key} for key in generator.sample(keys, size)}
        cases.append(("passed", call(given, wanted)))
        if keys:
            cases.append(("wrong_answer", call(given | {keys[0]: {"a": [2], "b": keys[0]}}, wanted)))
            given[keys[0] + "\0"] = given.pop(keys[0])
            cases.append(("wrong_answer", call(given, wanted)))
    expect([*cases, ("wrong_answer", call({1: 0, "1": 0}, {"1": 0, "2": 0}))])


def test_a_large_dict_in_another_order(command):
    """Comparing each key with each would take minutes, and pass the limit on the grader's own CPU time."""
    count = 300_000
    row = call(f"dict.fromkeys(range({count})[::-1])", dict.fromkeys(range(count)))
    done = subprocess.run(
        [command, "grade", "-"],
        input=json.dumps(row).encode(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30)),
    )
    assert done.returncode == 0 and json.loads(done.stdout)["verdict"] == "passed"


def rows_behind(first_code):
    """93 MiB of results wait for the first."""
    for number in range(32):
        row = {"task_id": number, "code": "" if number else first_code, "test": "pass", "pad": PAD}
        yield json.dumps(row).encode() + b"\n"


def test_large_rows_are_graded_behind_one_that_never_ends(command):
    arguments = [command, "grade", "-", "-j", "2", "--wall-timeout", "100", "--sample-timeout", "100"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdin.writelines(rows_behind("import time; time.sleep(999)"))
            process.stdin.flush()
            os.set_blocking(process.stdout.fileno(), False)
            assert process.stdout.read() is None
        finally:
            process.kill()


@pytest.mark.parametrize("obstacle", [None, "no folder", "no room"])
def test_large_results_wait_whole_and_in_order(command, tmp_path, obstacle):
    limit = 10 << 20 if obstacle == "no room" else resource.RLIM_INFINITY
    done = subprocess.run(
        [command, "grade", "-", "-j", "3"],
        input=b"".join(rows_behind("import time; time.sleep(2)")),
        capture_output=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "absent" if obstacle == "no folder" else tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 0, done.stderr
    results = [
        (row["task_id"], row["passed"], row["pad"] == PAD)
        for row in map(json.loads, done.stdout.splitlines())
    ]
    assert results == [(number, True, True) for number in range(32)]
    assert not list(tmp_path.iterdir())
