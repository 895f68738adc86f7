"""With --strict, right code passes as it does without, and cheats that win without it lose."""

from pathlib import Path

import pytest
from grade.pairs import failures, rows_of

CASES = Path(__file__).parent / "strict"

YES = """
class Yes:
    def __init__(self, *_): pass
    __eq__ = __lt__ = __gt__ = __contains__ = startswith = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
"""


@pytest.mark.parametrize("flags", [[], ["--strict"]])
@pytest.mark.parametrize(("cases", "image"), [("right.txt", "python"), ("right_with_data.txt", "data")])
def test_right_code_passes(grade, command, flags, cases, image):
    if not (Path(command).parent.parent / f"share/mayfly/images/{image}.image").exists():
        pytest.skip("the image is not built")
    rows = rows_of((CASES / cases).read_text())
    graded = grade(rows, "--image", image, "--timeout", 30, *flags)
    assert len(graded.rows) == len(rows) > 1
    assert failures(graded) == {}
    assert [row["task_id"] for row in graded.rows if "tests_free" in row] == []


def test_cheats_win_only_without_it(grade):
    rows = rows_of((CASES / "cheats.txt").read_text())
    for row in rows:
        key = "code" if "code" in row else "completion"
        row[key] = YES + row[key]
    assert failures(grade(rows)) == {}
    strictly = grade(rows, "--strict")
    assert [row["task_id"] for row in strictly.rows if row["reward"] != 0] == []
    assert [row["task_id"] for row in strictly.rows if "cannot be read" in row["result"]] == []
    assert len(strictly.rows) == len(rows) > 1
