"""Patch rows through the server, from each of the package's calls."""

import json

import mayfly
import pytest
from mayfly import rewards
from small_repository import PASS_ALL, PATCH, diff, patch_row

CHEAT = diff({"conftest.py": PASS_ALL})


def test_grade_and_check():
    right, cheat = mayfly.grade([patch_row(PATCH), patch_row(CHEAT)])
    assert right["passed"]
    assert (cheat["passed"], cheat["warnings"]) == (False, ["undid the patch's change to conftest.py"])
    results = mayfly.grade_answers(patch_row(PATCH), [CHEAT, ""], keep_test_changes=True)
    assert [result["verdict"] for result in results] == ["passed", "wrong_answer"]
    assert [row["finding"] for row in mayfly.check([patch_row(PATCH)])] == ["ok"]


def test_rewards():
    answers = [f"Like this:\n```diff\n{patch}```" for patch in (PATCH, CHEAT)] + ["No idea."]
    assert rewards.compute_scores(None, answers, [json.dumps(patch_row(PATCH))] * 3) == [1, 0, 0]
    with pytest.raises(ValueError, match="test_patch"):
        rewards.compute_score(None, answers[0], patch_row(PATCH, test_patch="none"))
