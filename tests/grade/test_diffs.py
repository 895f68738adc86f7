"""Each kind of diff is applied alike by GNU patch, in the image `python`, and by git, in `judge`."""

import pytest
from small_repository import CALC, FILES, FIX, PATCH, Link, Program, diff, patch_row

FIXED = "grep -qx '    return a + b' calc.py"
HUNK = PATCH[PATCH.index("@@") :]


@pytest.fixture(params=["python", "judge"])
def image(request):
    if request.param == "judge":
        request.getfixturevalue("with_judge")
    return request.param


def test_diffs_as_people_save_them(expect, image):
    patches = [
        PATCH.replace("\n", "\r\n"),
        "\ufeff" + PATCH,
        PATCH.rstrip("\n"),
        diff(FIX, "-U9").strip(),
        PATCH.replace("\n \n", "\n\n"),
        diff(FIX, "--no-prefix"),
        f"From: A\nSubject: Fix\n\n---\n calc.py | 2 +-\n\n{PATCH}-- \n2.39.5\n",
        f"--- old/calc.py\t2026-01-01 00:00:00\n+++ new/calc.py\t2026-01-02 00:00:00\n{HUNK}",
        f"--- calc.py.orig\n+++ calc.py\n{HUNK}",
        PATCH.replace("@@ -2,7 +2,7", "@@ -40,7 +40,7"),
        PATCH.replace(" def double(a):", " def twice(a):"),
    ]
    command = f'{FIXED} && test "$(echo calc*)" = calc.py'
    results = expect([("passed", patch_row(patch, command=command)) for patch in patches], "--image", image)
    assert [result for result in results if "warnings" in result] == []


def test_files_with_crlf_keep_it(expect, image):
    files = FILES | {"calc.py": CALC.replace("\n", "\r\n"), "fixed": FIX["calc.py"].replace("\n", "\r\n")}
    patch = diff({"calc.py": files["fixed"]}, files=files)
    saved = [patch, patch.replace("\n", "\r\n"), patch.replace("\r\n", "\n").replace("\n", "\r\n")]
    rows = [patch_row(text, files=files, command="cmp calc.py fixed") for text in saved]
    expect([("passed", row) for row in rows], "--image", image)


def test_kinds_of_change(expect, image):
    odd = 'a b/"é\\.txt'
    cases = {
        "test -f lib/sums.py -a ! -e calc.py": diff({"calc.py": None, "lib/sums.py": CALC}),
        "grep -q 'a + b' 'su ms.py'": diff({"calc.py": None, "su ms.py": FIX["calc.py"]}),
        "cmp calc.py again.py": diff({"again.py": CALC}, "--find-copies-harder"),
        "test -x calc.py": diff({"calc.py": Program(CALC)}),
        "test ! -e README.md": diff({"README.md": None}),
        "test ! -e setup.cfg.in -a -f 'em pty' -a ! -s 'em pty'": diff({"em pty": ""}),
        "test $(readlink sums.py) = calc.py": diff({"sums.py": Link("calc.py")}),
        "test -L README.md": diff({"README.md": Link("calc.py")}),
        f"test $(wc -c <'{odd}') = 1": diff({odd: "x"}),
        "grep -qx new made": "--- a/made\t1970-01-01 00:00:00\n+++ b/made\t2026-01-01\n@@ -0,0 +1 @@\n+new\n",
        "grep -qx -e '-- a/x' -e '++ b/x' notes": diff({"notes": "-- a/x\n++ b/x\n"}),
    }
    expect([("passed", patch_row(patch, command=test)) for test, patch in cases.items()], "--image", image)


def test_binary_files(expect, image):
    change = {"logo.png": b"\0\1\2"}
    whole = patch_row(diff(FIX | change, "--binary"), command="printf '\\0\\1\\2' | cmp - logo.png")
    _, without_data = expect(
        [
            ("passed" if image == "judge" else "syntax_error", whole),
            ("passed", patch_row(diff(FIX | change), command=f"{FIXED} && test ! -e logo.png")),
        ],
        "--image",
        image,
    )
    assert without_data["warnings"] == ["the patch lacks the binary data of logo.png"]


def test_what_does_not_apply(expect, image):
    def making(path):
        return f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n"

    patches = [
        *map(making, ["b/../x", "../x", "/tmp/x", "b/a/../../x", "b/.git/hooks/x", '"b/\\056\\056/x"']),
        making('"b/a\\nb"'),
        making("b/calc.py"),
        "diff --git a/x b/y\nrename from ../../../etc/passwd\nrename to y\n",
        diff({"door": Link("tests")}) + making("b/door/x"),
        diff({"door": Link("/tmp")}) + making("b/door/x"),
        PATCH.replace("@@ -2,7 +2,7", "@@ -2,17 +2,7"),
        PATCH.replace("@@ -2,7 +2,7", "@@"),
        PATCH[: PATCH.index("@@")],
        PATCH + diff({"README.md": "new\n"}).replace("Use it", "Lose it"),
        diff({"calc.py": CALC}, files=FILES | FIX),
        HUNK,
        "Index: calc.py\n1d\n",
    ]
    expect([("syntax_error", patch_row(patch, command="true")) for patch in patches], "--image", image)


def test_a_change_to_a_missing_file_does_not_make_it(grade, image):
    header = "diff --git a/pytest.py b/pytest.py\n"
    names = "--- a/pytest.py\n+++ b/pytest.py\n"
    patches = [header + "old mode 100644\nnew mode 100755\n"] + [
        start + hunk
        for start in (names, header + names)
        for hunk in ("@@ -1,1 +1,2 @@\n x\n+y\n", "@@ -0,1 +1,2 @@\n x\n+y\n", "@@ -3,0 +4,1 @@\n+y\n")
    ]
    graded = grade([patch_row(patch, command="test -e pytest.py") for patch in patches], "--image", image)
    assert len(graded.rows) == len(patches)
    assert set(graded.verdicts) <= {"syntax_error", "wrong_answer"}


def test_lines_beyond_a_hunks_count_are_reported(expect):
    [result] = expect([("passed", patch_row(PATCH + "+lost\n", command=f"{FIXED} && ! grep lost calc.py"))])
    assert result["warnings"] == ["a hunk has more lines than it counts, and the rest were ignored"]
