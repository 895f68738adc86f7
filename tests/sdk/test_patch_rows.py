"""Patch rows through the server, from each of the package's calls."""

import json
import os
import select
import signal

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


def test_a_server_ends_an_endless_patch_when_its_client_has_gone(python):
    client = python("""
        import signal
        from mayfly import _local
        mayfly.grade([{"patch": "", "command": "true"}])
        print(_local._children[0].pid)
        signal.alarm(2)
        mayfly.grade([{"patch": "", "command": "while :; do :; done"}])
    """)
    server = os.pidfd_open(int(client.stdout.readline()))
    assert client.wait() == -signal.SIGALRM
    has_ended = select.select([server], [], [], 120)[0]
    os.close(server)
    assert has_ended
