"""In which image a row is graded, and with which limits."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from serve.harness import Server

FOUR = [{"input": "4", "output": "6"}]
NUMPY = {"code": "import numpy\nprint(numpy.arange(int(input())).sum())", "tests": FOUR}
BIGCODEBENCH = {
    "code": "def task_func(): return 1",
    "entry_point": "task_func",
    "test": "import unittest\nclass TestCases(unittest.TestCase):\n    def test_a(self): assert task_func()",
}
FAKE = "raise ModuleNotFoundError('missing', name={!r})"


def places(rows):
    return [(row["verdict"], row.get("graded_in")) for row in rows]


@pytest.fixture
def images(command):
    return Path(command).parents[1] / "share/mayfly/images"


@pytest.fixture
def data(images):
    if not (images / "data.image").exists():
        pytest.skip("the data image is not built")


@pytest.fixture
def own_image(images, tmp_path, monkeypatch):
    """own_image(name) installs a copy of `python` in which the variable IMAGE holds the name."""
    folder = tmp_path / "home/images"
    folder.mkdir(parents=True)
    monkeypatch.setenv("MAYFLY_HOME", str(folder.parent))

    def install(name):
        manifest = (images / "python.image").read_text().replace(" ../", f" {images}/../")
        (folder / f"{name}.image").write_text(f"{manifest}env IMAGE={name}\n")
        return folder / f"{name}.image"

    return install


@pytest.fixture
def serve(command, tmp_path):
    """serve(*flags) starts a server, and gives a function that grades rows on it."""
    started = []

    def start(*flags):
        server = Server(command, tmp_path / f"server{len(started)}", *flags)
        started.append(server)
        return lambda rows, **fields: server.call("POST", "/v1/grade", {"samples": rows, **fields}).json[
            "results"
        ]

    yield start
    for server in started:
        server.close()


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_whatever_misses_a_module_of_data_runs_there(grade, data, flags):
    late = "n = int(input())\nif n == 4: import scipy.special\nprint(6)"
    rows = [
        NUMPY,
        {"code": "print(np.arange(int(input())).sum())", "tests": FOUR},
        {"code": "def f(n): return np.int64(n)", "fn_name": "f", "tests": [{"input": [1], "output": 1}]},
        {"code": late, "tests": [{"input": "1", "output": "6"}, *FOUR]},
        {"code": "def f():\n    import sympy\n    return int(sympy.prime(3))", "test": "assert f() == 5"},
        {"code": "def f(): return 1", "test": "import pandas\nassert f() == len(pandas.Series([1]))"},
        {
            "code": "import numpy\ndef f(): return 1",
            "test": "from solution import f\ndef test_f(): assert f()",
        },
        {
            "code": "def f(): return 1",
            "test": "import numpy\nfrom solution import f\ndef test_f(): assert f()",
        },
        {"code": "print(6)", "tests": FOUR, "checker": "import numpy\ndef check(*texts): return True"},
        {
            "code": "print(6)",
            "tests": FOUR,
            "checker": "def check(*texts):\n    import numpy\n    return True",
        },
        BIGCODEBENCH,
    ]
    rows = rows[:-1] if flags else rows
    graded = grade(rows, "--timeout", 30, *flags)
    assert places(graded.rows) == [("passed", "data")] * len(rows)
    assert graded.summary["missing_modules"] == {}


def test_a_later_test_counts_after_an_earlier_one_has_failed(grade, data):
    code = "n = int(input())\nif n: import numpy\nprint(6)"
    stdin = {"code": code, "tests": [{"input": "0", "output": "0"}, *FOUR]}
    function = "def f(n):\n    if n: import numpy\n    return n"
    listed = {"solution": function, "test_list": ["assert f(0)", "assert f(1)"]}
    suite = {"code": function, "test": "def test_a(): assert f(0)\ndef test_b(): assert f(1)"}
    rows = grade([stdin, listed, suite]).rows
    assert [(row["reward"], row.get("graded_in")) for row in rows] == [(0.5, "data")] * 3


def test_other_rows_stay_in_python(grade, data):
    codes = [
        "try: import numpy\nexcept ImportError: print(6)",
        "import absent\nimport numpy",
        "import os.absent",
        "import numpy\nprint(",
        "'''\nimport numpy\n'''\nprint(6)",
    ]
    graded = grade([NUMPY] + [{"code": code, "tests": FOUR} for code in codes], "-j", 1)
    verdicts = ["passed", "runtime_error", "runtime_error", "syntax_error", "passed"]
    assert places(graded.rows[1:]) == [(verdict, None) for verdict in verdicts]
    assert graded.summary["missing_modules"] == {"absent": 1, "os.absent": 1}


def test_the_summary_names_what_data_lacks_too(grade, data):
    graded = grade([{"code": "import numpy\nimport absent", "tests": FOUR}])
    assert graded.summary["missing_modules"] == {"absent": 1}


def test_the_order_of_the_rows_changes_no_result(grade, data):
    """What the judges keep of a problem in `data` must not be believed in `python`."""
    checker = "import numpy\ndef check(input, expected, actual): return expected in actual"
    problems = [
        {"task_id": "checked", "tests": FOUR, "checker": checker},
        {
            "task_id": "plus",
            "prompt": "def f(n):\n",
            "entry_point": "f",
            "canonical_solution": "    import numpy\n    return int(numpy.abs(n))",
            "base_input": [[1]],
            "plus_input": [[-2]],
        },
    ]
    answers = {
        "checked": ["import numpy\nprint(6)", "print(6)", "print(5)", FAKE.format("absent")],
        "plus": [
            "import numpy\ndef f(n): return abs(n)",
            "def f(n): return abs(n)",
            "def f(n): return n",
            f"def f(n):\n    if n == 1: {FAKE.format('absent')}\n    return 2",
        ],
    }
    samples = [{"task_id": task, "solution": code} for task, codes in answers.items() for code in codes]
    forward, backward = (grade(samples[::step], "-j", 1, problems=problems).rows[::step] for step in (1, -1))
    assert [row["reward"] for row in forward] == [1, 1, 0, 0, 1, 1, 0.5, 0.5]
    assert [row | {"cpu_ms": 0} for row in forward] == [row | {"cpu_ms": 0} for row in backward]


def test_a_faked_module_gains_nothing(grade, data):
    names = ["numpy", "numpy.absent", "numpy\nscipy", "", ".", "n" * 5000, "../numpy", "\0"]
    fails_in_data = "import sys\nassert 'numpy' not in sys.modules\ndef check(*texts): return True"
    rows = [{"code": FAKE.format(name), "tests": FOUR} for name in names]
    for code in (FAKE.format("numpy"), "import numpy"):
        rows.append({"code": code, "tests": FOUR, "checker": fails_in_data})
    graded = grade(rows, "-j", 1)
    assert [(row["verdict"], row["reward"]) for row in graded.rows] == [("runtime_error", 0)] * len(rows)
    assert all("cannot be judged" in row["warnings"][-1] for row in graded.rows[-2:])


def test_a_damaged_data_image_leaves_the_verdict(grade, own_image):
    own_image("data").write_text("not a manifest")
    graded = grade([NUMPY, BIGCODEBENCH])
    assert places(graded.rows) == [("runtime_error", None), ("grader_error", None)]
    assert "cannot be used" in graded.rows[0]["warnings"][0]


def test_without_the_data_image(command, images, save, tmp_path, monkeypatch):
    prefix = tmp_path / "prefix"
    shutil.copytree(images, prefix / "share/mayfly/images", ignore=shutil.ignore_patterns("data.*"))
    for part in ("libexec", "share/mayfly/layers", "share/mayfly/kernel.bin"):
        (prefix / part).symlink_to(images.parents[2] / part)
    (prefix / "bin").mkdir()
    bare = shutil.copy(command, prefix / "bin")

    def run(*words):
        return subprocess.run([bare, "grade", *words, "-o", "-", "--json"], capture_output=True, text=True)

    *rows, summary = map(json.loads, run(save([NUMPY, BIGCODEBENCH])).stdout.splitlines())
    assert places(rows) == [("runtime_error", None), ("passed", None)]
    assert summary["missing_modules"] == {"numpy": 1} and "image install data" in rows[1]["warnings"][0]
    refused = run(save([{"task_id": 0, "solution": ""}]), "--problems", save([BIGCODEBENCH]))
    assert refused.returncode == 2 and "image install data" in refused.stderr


def test_the_callers_image_wins_over_the_rows(grade, serve, own_image):
    own_image("first"), own_image("second")
    plain = {"code": "import os\nprint(os.environ.get('IMAGE'))", "tests": [{"input": "", "output": "?"}]}
    rows = [plain, plain | {"mayfly": {"image": "second"}}, plain | {"mayfly": {"image": "absent"}}]

    def seen(results):
        return [
            (row["failure"].get("actual", "").strip() or row["verdict"], row.get("graded_in"))
            for row in results
        ]

    assert seen(grade(rows).rows) == [("None", None), ("second", "second"), ("invalid", None)]
    named = grade(rows, "--image", "first").rows
    assert seen(named) == [("first", None)] * 3
    assert ["warnings" in row for row in named] == [False, True, True]
    served = serve("--image", "first")
    assert seen(served(rows)) == [("first", None), ("second", "second"), ("invalid", None)]
    assert seen(served(rows, image="first")) == [("first", None)] * 3


def test_a_named_image_is_never_left(grade, serve, data):
    stayed = [("runtime_error", None), ("passed", None)]
    assert places(grade([NUMPY, BIGCODEBENCH], "--image", "python").rows) == stayed
    assert places(serve("--image", "python")([NUMPY, BIGCODEBENCH])) == stayed
    served = serve("--max-memory", "128")
    assert places(served([NUMPY, BIGCODEBENCH], image="python")) == stayed
    assert places(served([NUMPY, BIGCODEBENCH])) == [("passed", "data")] * 2


def test_a_rows_time_limit_holds_within_the_callers(grade, serve):
    def asking(timeout):
        return [{"code": "while True: pass", "test": "assert x", "mayfly": {"timeout": timeout}}]

    rows = [
        *grade(asking(0.1)).rows,
        *grade(asking(0.1), "--timeout", 20).rows,
        *grade(asking(20), "--timeout", 0.1).rows,
        *serve("--max-timeout", "0.5")(asking(20)),
    ]
    assert [(row["verdict"], row["cpu_ms"] < 5000) for row in rows] == [("timeout", True)] * 4


def test_a_rows_memory_limit_holds_within_the_callers(grade, serve):
    def asking(memory_mib, used_mib=100):
        return [
            {
                "code": f"x = b'x' * ({used_mib} << 20)",
                "test": "assert x",
                "mayfly": {"memory_mib": memory_mib},
            }
        ]

    rows = [
        *grade(asking(64)).rows,
        *grade(asking(64), "--memory", 256).rows,
        *grade(asking(256), "--memory", 64).rows,
        *serve("--max-memory", "64")(asking(256)),
    ]
    assert [row["verdict"] for row in rows] == ["memory_limit"] * 4
    assert grade(asking(700, used_mib=520)).verdicts == ["passed"]


def test_a_rows_disk_holds_within_the_callers(grade, serve):
    def asking(disk_mib):
        code = "with open('big', 'wb') as file:\n    for _ in range(80): file.write(bytes(1 << 20))"
        return [{"code": code, "test": "assert file", "mayfly": {"memory_mib": 64, "disk_mib": disk_mib}}]

    assert [row["passed"] for row in grade(asking(0) + asking(100)).rows] == [False, True]
    on_server = serve("--max-disk", "200")
    assert on_server(asking(300))[0]["verdict"] == "passed"
    rows = [
        *grade(asking(10), "--disk", 100).rows,
        *grade(asking(100), "--disk", 10).rows,
        *on_server(asking(100), disk_mib=10),
        *serve("--max-disk", "10")(asking(100)),
    ]
    assert ["No space left" in row["failure"]["message"] for row in rows] == [True] * 4


def test_a_server_plans_a_test_anew_in_an_image_that_was_rebuilt(serve, own_image):
    """The plan records that the test cannot fail, which here depends on the image."""
    row = {"code": "x = 1", "test": "import os\nassert 'FREE' in os.environ or x"}
    manifest, on_server = own_image("moving"), serve()
    text = manifest.read_text()
    for name in ("A", "FREE", "B", "C", "FREE", "FREE", "D", "FREE"):
        manifest.with_name("draft").write_text(f"{text}env {name}=1\n")
        manifest.with_name("draft").replace(manifest)
        assert ("tests_free" in on_server([row], image="moving")[0]) == (name == "FREE")


def test_a_checker_program_finds_its_module_in_data(grade, data):
    code = "import numpy, sys; sys.exit(42 if input() == '6' else 43)"
    checker = {"language": "python", "protocol": "kattis", "code": code}
    rows = grade([{"code": f"print({n})", "tests": FOUR, "checker": checker} for n in (6, 5)]).rows
    assert places(rows) == [("passed", None), ("wrong_answer", None)]
