"""Keys that are misspelt, and languages that are not names."""

import pytest

ROW = {"code": "print(3)", "tests": [{"input": "", "output": "3"}]}


def test_a_near_miss_of_a_key_that_changes_verdicts_is_named(expect, grade):
    misses = {
        "interacter": "interactor",
        "chekcer": "checker",
        "langauge": "language",
        "Language": "language",
        "testPatch": "test_patch",
        "must-pas": "must_pass",
        "tollerance": "tolerance",
    }
    rows = expect([("passed", ROW | {key: "def f():\n    return 1"}) for key in misses])
    warnings = [[f'the key "{key}" is ignored; did you mean "{meant}"?'] for key, meant in misses.items()]
    assert [row["warnings"] for row in rows] == warnings

    samples = [{"task_id": 1, "code": "print(3)", "langauge": "c"}]
    graded = grade(samples, problems=[{"task_id": 1, "tests": ROW["tests"], "chekcer": "x"}])
    assert graded.rows[0]["warnings"] == warnings[1] + warnings[2]


def test_other_words_get_no_warning(expect):
    others = {"checked": True, "languages": ["en"], "test_path": "a", "interaction": 1, "chekcer": None}
    assert "warnings" not in expect([("passed", ROW | others | {"Tolerance": 1, "tolerance": 0})])[0]


@pytest.mark.usefixtures("with_judge")
def test_a_language_may_be_one_of_codecontests_numbers(expect):
    rows = expect(
        [
            ("passed", ROW | {"language": 2, "code": '#include <cstdio>\nint main() { puts("3"); }'}),
            *[("passed", ROW | {"language": number}) for number in (0, 1, 3.0, float("nan"))],
            ("passed", {"language": 2, "code": "x = 1", "test": "assert x == 1"}),
            *[("passed", ROW | {"language": odd}) for odd in (71, ["cpp"], True)],
        ]
    )
    assert ['"language" is ignored' in str(row.get("warnings")) for row in rows] == [False] * 6 + [True] * 3
