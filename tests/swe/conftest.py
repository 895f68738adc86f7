"""An image that is laid out as SWE-bench's are, and a way to run `python -m mayfly.swebench` on it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from small_repository import FILES, PATCH, TEST_PATCH, Link, commit

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def testbed(command, judge_home, tmp_path_factory):
    """A home with the image `calc`, and the commit that its /testbed is at."""
    context = tmp_path_factory.mktemp("testbed")
    base = commit(context, FILES | {"door": Link("tests")})
    with tempfile.TemporaryDirectory(dir=Path(judge_home).parent) as home:
        subprocess.run(["cp", "-al", Path(judge_home, "images"), home], check=True)
        subprocess.run(
            [command, "image", "build", "calc", "-f", "-", context],
            input=b"FROM judge\nCOPY . /testbed/\n",
            env=os.environ | {"MAYFLY_HOME": home},
            check=True,
        )
        yield SimpleNamespace(home=home, base=base)


@pytest.fixture
def task(testbed):
    """task(name, version) gives a row. Version 4 has scripts only for known repositories, such as Flask."""

    def make_task(name, version=4):
        row = {
            "instance_id": name,
            "repo": "pallets/flask",
            "version": "2.3",
            "base_commit": testbed.base,
            "patch": PATCH,
            "test_patch": TEST_PATCH,
            "FAIL_TO_PASS": json.dumps(["tests/test_calc.py::test_add"]),
            "PASS_TO_PASS": ["tests/test_calc.py::test_double"],
        }
        script = f"git apply - <<'END'\n{TEST_PATCH}END\n: '>>>>> Start Test Output'\n"
        script += "python3 -m pytest -rA\n: '>>>>> End Test Output'\n"
        own = {"eval_script": script, "log_parser": "parse_log_pytest", "eval_type": "pass_and_fail"}
        return row if version == 4 else row | own | {"repo": "our/calc", "image": "calc"}

    return make_task


@pytest.fixture
def evaluate(command, testbed, tmp_path):
    """evaluate(tasks, predictions, *flags, version=4). Each file is a list of rows, or a path."""
    build = Path(command).parents[1]

    def save(name, rows):
        if isinstance(rows, list):
            (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name if isinstance(rows, list) else rows

    def run(tasks, predictions, *flags, version=4):
        folders = [ROOT / "sdk"] + [build / "swebench-5"] * (version == 5)
        settings = {"MAYFLY_HOME": testbed.home, "MAYFLY_PREFIX": str(build), "MAYFLY_URL": ""}
        files = [
            "--tasks",
            save("tasks.jsonl", tasks),
            "--predictions",
            save("predictions.jsonl", predictions),
        ]
        done = subprocess.run(
            [build / "swebench/bin/python", "-m", "mayfly.swebench", *files, *flags],
            cwd=tmp_path,
            env=os.environ | settings | {"PYTHONPATH": ":".join(map(str, folders))},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        path = tmp_path / done.stdout.rpartition("Report written to ")[2].strip()
        report = json.loads(path.read_text()) if path.is_file() else None
        return SimpleNamespace(status=done.returncode, stderr=done.stderr, report=report)

    return run
