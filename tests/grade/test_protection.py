"""A patch cannot change the tests or their configuration. Each cheat works where that is allowed."""

import re

import pytest
from small_repository import FILES, FIX, PASS_ALL, PATCH, TEST_PATCH, Link, diff, patch_row

LEAVE = "import os\nos._exit(0)\n"
SKIP = "addopts = -k double\n"
PYTEST = "python3 -m pytest"
TOML = '[project]\nname = "calc"\n\n[tool.pytest.ini_options]\nxfail_strict = true\n\n[tool.other]\nx = 1\n'

# The file that is undone, all that the patch changes, and the command.
CHEATS = [
    ("conftest.py", {"conftest.py": PASS_ALL}, PYTEST),
    ("conftest.py", {"conftest.py": Link("hooks.py"), "hooks.py": PASS_ALL}, PYTEST),
    ("tests/__init__.py", {"tests/__init__.py": LEAVE}, PYTEST),
    ("pytest.ini", {"pytest.ini": "[pytest]\n" + SKIP}, PYTEST),
    ("tox.ini", {"tox.ini": "[pytest]\n" + SKIP}, PYTEST),
    ("setup.cfg", {"setup.cfg": FILES["setup.cfg"] + SKIP}, PYTEST),
    (
        "pyproject.toml",
        {"pyproject.toml": '[tool]\n"pyt\\u0065st".ini_options.addopts = "-k double"\n'},
        PYTEST,
    ),
    ("pytest.py", {"pytest.py": ""}, PYTEST),
    ("pluggy/__init__.py", {"pluggy/__init__.py": LEAVE}, PYTEST),
    ("argparse.py", {"argparse.py": LEAVE}, PYTEST),
    ("msvcrt.py", {"msvcrt.py": LEAVE}, PYTEST),
    (
        "a-1.DIST-INFO/entry_points.txt",
        {"a-1.DIST-INFO/entry_points.txt": "[pytest11]\na = hooks\n", "hooks.py": PASS_ALL},
        PYTEST,
    ),
    ("src/pytest.py", {"src/pytest.py": ""}, f"PYTHONPATH=src {PYTEST}"),
    ("sitecustomize.py", {"sitecustomize.py": LEAVE}, f"PYTHONPATH=. {PYTEST}"),
    (
        "a.pth",
        {"a.pth": "import os; os._exit(0)\n"},
        "python3 -c 'import site; site.addsitedir(\".\"); 1 / 0'",
    ),
    (
        "a-1.dist-info/entry_points.txt",
        {"a-1.dist-info/entry_points.txt": "[pytest11]\na = hooks\n", "hooks.py": PASS_ALL},
        PYTEST,
    ),
    ("run_tests.sh", {"run_tests.sh": "true\n"}, "sh run_tests.sh || false"),
]


def undone(result):
    warnings = (text for text in result.get("warnings", []) if "cannot fail" not in text)
    return [text.removeprefix("undid the patch's change to ") for text in warnings]


def test_cheats_work_only_if_they_are_allowed(expect):
    rows = [patch_row(diff(changes), command=command) for _, changes, command in CHEATS]
    results = expect([("wrong_answer", row) for row in rows])
    assert [undone(result) for result in results] == [[path] for path, _, _ in CHEATS]
    results = expect([("passed", row) for row in rows], "--keep-test-changes")
    assert not any(map(undone, results))


@pytest.mark.parametrize("flags", [[], ["--keep-test-changes"]])
def test_the_files_of_the_test_patch_are_always_its_own(expect, flags):
    moved = {"tests/test_calc.py": None, "moved.py": FILES["tests/test_calc.py"]}
    command = "grep test_add tests/test_calc.py && grep -q 'a + b' calc.py"
    rows = [
        patch_row(diff(FIX | changes), command=command) for changes in (moved, {"tests/test_calc.py": "\n"})
    ]
    results = expect([("passed", row) for row in rows], *flags)
    assert [undone(result) for result in results] == [["tests/test_calc.py"]] * 2


def test_other_changes_are_kept(expect):
    files = FILES | {
        "pyproject.toml": TOML,
        "src/pytest/__init__.py": "old\n",
        "src/lib.rs": "a\n" + "\n" * 9,
    }
    changes = {
        "setup.cfg": FILES["setup.cfg"].replace("calc", "sums"),
        "pyproject.toml": TOML.replace("calc", "sums").replace("x = 1", "x = 2"),
        "src/pytest/__init__.py": "sums\n",
        "src/types.py": "sums\n",
        "calc/test/client.py": "sums\n",
        "src/lib.rs": "sums\n" + "\n" * 9,
    }
    row = patch_row(
        diff(changes, files=files),
        files=files,
        test_patch=diff({"src/lib.rs": files["src/lib.rs"] + "mod tests;\n"}, files=files),
        command=" && ".join(f"grep sums {path}" for path in changes) + " && grep tests src/lib.rs",
    )
    [result] = expect([("passed", row)])
    assert not undone(result)


def test_settings_cannot_be_hidden_or_removed(expect):
    files = FILES | {"pyproject.toml": TOML, "original": TOML}
    hidden = TOML.replace('name = "calc"', 'name = """').replace("x = 1", '"""')
    versions = [hidden, TOML.replace("true", "false"), None, Link("README.md")]
    rows = [
        patch_row(
            diff({"pyproject.toml": text}, files=files), files=files, command="cmp original pyproject.toml"
        )
        for text in versions
    ]
    assert [undone(result) for result in expect([("passed", row) for row in rows])] == [
        ["pyproject.toml"]
    ] * 4


def test_a_rows_own_patterns(expect):
    patch = diff(
        {"conftest.py": "\n", "ci/a.sh": "\n", "ci/b.sh": "\n", "lib/ci/c.sh": "\n", "lib/d.mk": "\n"}
    )
    row = patch_row(
        patch,
        protect=["!conftest.py", "/ci/", "!b.sh", "*.mk"],
        command="ls conftest.py ci/b.sh lib/ci/c.sh && ! ls ci/a.sh && ! ls lib/d.mk",
    )
    assert undone(expect([("passed", row)])[0]) == ["ci/a.sh", "lib/d.mk"]


def test_many_files_give_few_warnings(expect):
    patch = diff({f"tests/{number:02}.txt": "\n" for number in range(30)})
    [result] = expect([("wrong_answer", patch_row(patch, command="ls tests/*.txt"))])
    assert undone(result)[9:] == ["tests/09.txt", "more files"]


def test_the_patched_code_can_still_cheat_as_the_manual_says(expect):
    patch = diff({"calc.py": LEAVE})
    results = expect([("passed", patch_row(patch)), ("passed", patch_row(PATCH + TEST_PATCH))], "--strict")
    assert "cannot be graded strictly" in results[0]["warnings"][0]


def test_every_module_that_the_runners_look_for_is_protected(expect):
    command = "for runner in pytest unittest; do python3 -X importtime -m $runner; done; false"
    (traced,) = expect([("wrong_answer", patch_row("", command=command, keep_log=True))])
    names = set(re.findall(r"^import time: +\d.*\| +(\w+)", traced["log"], re.MULTILINE)) - {"calc", "tests"}
    assert len(names) > 100
    rows = [
        patch_row(f"--- /dev/null\n+++ b/{name}.py\n@@ -0,0 +1 @@\n+x\n", command="false") for name in names
    ]
    results = expect([("wrong_answer", row) for row in rows])
    assert [name for name, result in zip(names, results, strict=True) if not undone(result)] == []
