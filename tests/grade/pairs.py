"""Reads pairs of a solution and its test from a text, which is easier on the eye than a list of strings."""

import re


def rows_of(text):
    """A line `== name` starts a solution, `--` its test, and `-- entry` a test in HumanEval's form.

    What comes before a line `++` in a solution is the problem's prompt.
    """
    rows = []
    for name, body in re.findall(r"^== (.*)\n((?:(?!== ).*\n)*)", text, re.MULTILINE):
        code, entry, test = re.split(r"^--(.*)\n", body, flags=re.MULTILINE)
        prompt, _, code = code.rpartition("++\n")
        row = (
            {"prompt": prompt, "completion": code, "entry_point": entry.strip()} if entry else {"code": code}
        )
        rows.append({"task_id": name, "test": test, **row})
    return rows


def failures(graded):
    return {row["task_id"]: row["failure"] for row in graded.rows if not row["passed"]}
