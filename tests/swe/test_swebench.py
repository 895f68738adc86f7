"""`python -m mayfly.swebench`, with both versions of the swebench package."""

import gzip
import json

import pytest
from mayfly import Error
from mayfly.swebench import _files
from small_repository import CALC, PASS_ALL, PATCH, diff

IN_CALC = ("--image-pattern", "calc")
CHEAT = diff({"conftest.py": PASS_ALL})


def predicted(patches):
    return [
        {"instance_id": name, "model_name_or_path": "our/model", "model_patch": patch}
        for name, patch in patches.items()
    ]


@pytest.mark.parametrize("version", [4, 5])
def test_the_report(evaluate, task, tmp_path, version):
    patches = {
        "right": PATCH.replace("\n", "\r\n"),
        "wrong": diff({"calc.py": CALC.replace("a - b", "0")}),
        "skips": diff({"calc.py": CALC.replace("return a - b", "import pytest; pytest.skip()")}),
        "conftest": CHEAT,
        "linked": "--- /dev/null\n+++ b/door/helper.py\n@@ -0,0 +1 @@\n+x = 1\n",
        "stale": PATCH.replace("a - b", "a * b"),
        "empty": "\n",
        "null": None,
    }
    tasks = [task(name, version) for name in [*patches, "untried"]]
    run = evaluate(tasks, predicted(patches), *IN_CALC * (version == 4), version=version)
    assert run.status == 0, run.stderr
    assert run.report["resolved_ids"] == ["right"]
    assert run.report["unresolved_ids"] == ["conftest", "skips", "wrong"]
    assert run.report["error_ids"] == list(run.report["errors"]) == ["linked", "stale"]
    assert run.report["empty_patch_ids"] == ["empty", "null"]
    assert run.report["incomplete_ids"] == ["untried"]
    assert run.report["warnings"] == {"conftest": ["undid the patch's change to conftest.py"]}
    assert "[6/6] " in run.stderr
    report = json.loads((tmp_path / "logs/run_evaluation/mayfly/our__model/wrong/report.json").read_text())
    assert report["wrong"]["tests_status"]["FAIL_TO_PASS"]["failure"] == ["tests/test_calc.py::test_add"]
    assert report["wrong"]["tests_status"]["PASS_TO_PASS"]["success"] == ["tests/test_calc.py::test_double"]


def test_a_run_resumes_and_grades_again_what_has_changed(evaluate, task):
    tasks = [task(name, 5) for name in "abc"]
    tasks[2]["image"] = "missing"
    first = evaluate(tasks, predicted({"a": PATCH, "b": PATCH, "c": PATCH}), version=5)
    assert (first.status, first.report["resolved_ids"]) == (1, ["a", "b"])
    assert "there is no image missing" in first.report["errors"]["c"]

    tasks[2]["image"] = "calc"
    second = evaluate(tasks, predicted({"a": PATCH, "b": CHEAT, "c": PATCH}), version=5)
    assert (second.status, second.report["resolved_ids"]) == (0, ["a", "c"])
    assert "2 to grade, 1 done before" in second.stderr

    allowed = evaluate(tasks, "predictions.jsonl", "--keep-test-changes", "--instance-ids", "b", version=5)
    assert allowed.report["resolved_ids"] == ["b"]


def test_an_endless_patch_is_stopped(evaluate, task):
    run = evaluate(
        [task("a", 5)], predicted({"a": diff({"calc.py": "while True: pass\n"})}), "--timeout", "2", version=5
    )
    assert (run.status, run.report["errors"]) == (0, {"a": "the time limit was passed"})


def test_rows_for_the_other_version_name_the_remedy(evaluate, task):
    for version, remedy in [(4, "swebench>=5"), (5, "swebench<5")]:
        run = evaluate([task("a", 9 - version)], "gold", version=version)
        assert run.status == 1
        assert remedy in run.stderr


def test_files_as_people_save_them(tmp_path):
    rows = predicted({"a": "x\u2028y", "b": "z"})
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\r\n\r\n" for row in rows)
    by_name = {row["instance_id"]: {key: row[key] for key in row if key != "instance_id"} for row in rows}
    files = {
        "lines.jsonl": lines.encode("utf-8-sig"),
        "twice.jsonl.gz": gzip.compress(2 * lines.encode()),
        "list.json": json.dumps(rows, indent=2).encode(),
        "preds.json": json.dumps(by_name).encode(),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        assert list(_files.read_predictions(tmp_path / name).values()) == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ('{"instance_id": "a", "model_patch": ""}\n{"instance_id": ', "line 2"),
        ('{"instance_id": "a", "patch": "x"}', "model_patch"),
        ('{"instance_id": "../a", "model_patch": "x"}', "instance_id"),
        ('{"instance_id": "a", "model_patch": "x", "model_name_or_path": ".."}', "model_name_or_path"),
        (
            '[{"instance_id": "a", "model_patch": "x"}, {"instance_id": "a", "model_patch": "y"}]',
            "two different",
        ),
    ],
)
def test_bad_predictions_are_refused(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(Error, match=cause):
        _files.read_predictions(tmp_path / "bad.json")
