"""Files as people save them, broken rows, wrong usage, and what is printed."""

import gzip
import json
import math
import os
import pty
import random
import subprocess
from html.parser import HTMLParser

import pytest

RIGHT = {"task_id": "é😀", "code": "x = '}é😀\"'", "test": "assert len(x) == 4"}
WRONG = {"task_id": 2, "code": "x = 1", "test": "assert x == 2"}
ROWS = [RIGHT, WRONG, RIGHT]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
INDENTED = json.dumps(ROWS, indent=2, ensure_ascii=False)

SAVED = {
    "bom": LINES.encode("utf-8-sig"),
    "joined boms": b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(True)),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "blank lines": ("\n \n" + LINES.replace("\n", "\n\n\t\n")).encode(),
    "no last newline": LINES.rstrip().encode(),
    "utf-16": LINES.encode("utf-16"),
    "utf-16 big, no bom": LINES.encode("utf-16-be"),
    "array": json.dumps(ROWS).encode(),
    "indented array": INDENTED.replace("\n", "\r\n").encode(),
    "indented objects": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "gzip": gzip.compress(LINES.encode()),
    "joined gzip": gzip.compress(LINES[:50].encode()) + gzip.compress(LINES[50:].encode()),
    "gzip of utf-16": gzip.compress(INDENTED.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED)
def test_forms_of_a_file(grade, form):
    graded = grade(SAVED[form])
    assert (graded.status, graded.verdicts) == (0, ["passed", "wrong_answer", "passed"])
    assert [{key: row[key] for key in RIGHT} for row in graded.rows] == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rows_that_straddle_reads(grade, encoding):
    generator = random.Random(1)
    rows = [{**RIGHT, "pad": '😀"\\]' * generator.randrange(20_000)} for _ in range(20)]
    for text in (
        "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        json.dumps(rows, ensure_ascii=False),
    ):
        for data in (text.encode(encoding), gzip.compress(text.encode(encoding))):
            graded = grade(data)
            assert [(row["pad"], row["passed"]) for row in graded.rows] == [
                (row["pad"], True) for row in rows
            ]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_lone_surrogates_or_cut_short(grade, encoding):
    row = {"code": "", "test": "pass", "note": "\udc80\ud83d😀\ud83d"}
    data = (json.dumps(row, ensure_ascii=False) + "\n").encode(encoding, "surrogatepass")
    graded = grade(data + "😀".encode(encoding)[:2])
    assert graded.verdicts == ["passed", "invalid"]
    assert graded.rows[0]["note"] == row["note"]
    assert "cut short" in graded.rows[1]["failure"]["message"]


def test_own_fields_come_back_as_written(command):
    own = r'"n":[NaN,-Infinity,1.10,1e999,123456789012345678901234567890],"s":"\u0000\ud800\/é","":{}'
    row = "{" + own + ',"passed":false,"failure":{},"code":"","test":"pass"}'
    done = subprocess.run([command, "grade", "-"], input=row, capture_output=True, text=True)
    assert done.stdout.startswith("{" + own + ',"code":"","test":"pass","passed":true,')
    assert "failure" not in done.stdout


def test_broken_rows_spoil_no_other(grade):
    good = json.dumps(RIGHT).encode()
    broken = [
        b'{"code": "x',
        b"[1, 2]",
        b"7",
        b'{"code": "\xff", "test": "1"}',
        b'{"test": "1"}',
        b'{"code": ""}',
    ]
    broken += [b'{"code": 5, "test": "1"}', b'{"a":' + b"[" * 100_000, b"{\0}", b"{"]
    graded = grade(b"".join(line + b"\n" + good + b"\n" for line in broken))
    assert (graded.status, graded.verdicts) == (1, ["invalid", "passed"] * len(broken))
    assert [row["line"] for row in graded.rows[::2]] == list(range(1, 2 * len(broken), 2))
    assert all(row["failure"]["message"] and row["reward"] is None for row in graded.rows[::2])
    assert graded.summary["pass@1"] == 1
    assert "line 1:" in graded.stderr


@pytest.mark.parametrize(("old", "new"), [('"x = 1"', '"x = 1'), ('== 2"\n  }', '== 2"'), ('"x = 1"', "x")])
def test_a_broken_element_spoils_no_other(grade, old, new):
    graded = grade(INDENTED.replace(old, new).encode())
    assert graded.verdicts == ["passed", "invalid", "passed"]
    assert graded.rows[1]["line"] == 7


@pytest.mark.parametrize(
    "data", [gzip.compress(LINES.encode())[:-4], INDENTED[:-1].encode()], ids=["gzip", "array"]
)
def test_a_file_cut_short_is_told(grade, data):
    graded = grade(data)
    assert (graded.status, graded.verdicts) == (1, ["passed", "wrong_answer", "passed", "invalid"])


def test_problems_and_samples_that_do_not_meet(grade):
    problems = [{"task_id": task, "test": "pass"} for task in "abc"]
    graded = grade(
        [{"task_id": "a", "code": ""}, {"task_id": "z", "code": ""}, {"code": ""}], problems=problems
    )
    assert graded.verdicts == ["passed", "invalid", "invalid"]
    assert graded.summary["tasks_without_samples"] == 2
    for bad, cause in [
        (problems * 2, "both task"),
        (b"{", "line 1"),
        ([{"a": 1}], "known format"),
        ([], "no problems"),
    ]:
        graded = grade([RIGHT], problems=bad)
        assert graded.status == 2 and cause in graded.stderr


def test_problems_beyond_what_is_kept_in_memory(grade):
    problems = [
        {"task_id": task, "pad": "x" * 20_000_000, "test": f"assert x == {task}"} for task in range(9)
    ]
    samples = [{"task_id": task, "code": "x = 7"} for task in [*range(9), 7, 0]]
    passed = [row["task_id"] for row in grade(samples, problems=problems).rows if row["passed"]]
    assert passed == [7, 7]


@pytest.mark.parametrize(
    "flags", [["-k", "0"], ["-k", "1,"], ["--format", "x"], ["-j", "0"], ["extra"], ["--resume"]]
)
def test_wrong_usage(grade, flags):
    graded = grade(ROWS, *flags)
    assert graded.status == 2 and graded.stderr


def test_inputs_are_never_overwritten(command, save, tmp_path):
    samples, problems = save([{"task_id": 1, "code": ""}]), save([{"task_id": 1, "test": "pass"}])
    (tmp_path / "link").symlink_to(samples)
    os.link(problems, tmp_path / "out.resume")
    before = samples.read_bytes(), problems.read_bytes()
    for flags in (["-o", samples], ["-o", problems], ["-o", "link"], ["--report", samples], ["-o", "out"]):
        done = subprocess.run([command, "grade", samples, "--problems", problems, *flags], cwd=tmp_path)
        assert done.returncode == 2
    with samples.open() as stdin:
        assert subprocess.run([command, "grade", "-", "-o", samples], stdin=stdin).returncode == 2
    assert (samples.read_bytes(), problems.read_bytes()) == before


def test_a_pipe_gets_each_result_before_it_sends_the_next(command):
    with subprocess.Popen(
        [command, "grade", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for row in ROWS:
            process.stdin.write(json.dumps(row).encode() + b"\n")
            assert json.loads(process.stdout.readline())["passed"] == (row is RIGHT)
        process.stdin.close()
        assert process.stdout.read() == b""


def test_pass_at_k(grade):
    counts = {"a": (5, 2), "b": (4, 0), 3: (6, 5)}
    rows = [
        {"task_id": task, "code": "", "test": f"assert {i < c}"}
        for task, (n, c) in counts.items()
        for i in range(n)
    ]
    rows[-1]["task_id"] = "3"
    summary = grade(rows, "-k", "1,3,5").summary
    for k in (1, 3):
        wanted = sum(1 - math.comb(n - c, k) / math.comb(n, k) for n, c in counts.values()) / 3
        assert summary[f"pass@{k}"] == pytest.approx(wanted)
    assert "pass@5" not in summary
    assert (summary["samples"], summary["tasks"]) == (15, 3)
    assert summary["verdicts"] == {"passed": 7, "wrong_answer": 8}


def test_many_tasks_whose_samples_are_far_apart(grade):
    rows = [
        {"task_id": task, "code": "", "test": test} for test in ("pass", "assert 0") for task in range(8500)
    ]
    summary = grade(rows, "-k", "1,2").summary
    assert (summary["tasks"], summary["pass@1"], summary["pass@2"]) == (8500, 0.5, 1)


def test_missing_modules_are_counted(grade):
    rows = [
        {"code": code, "test": "pass"} for code in ["import absent", "from absent.part import x", "import os"]
    ]
    assert grade(rows).summary["missing_modules"] == {"absent": 2}


def test_a_terminal_gets_a_bar_and_a_table(command, save):
    samples = save([{"code": "import time; time.sleep(0.3)", "test": "pass"}] * 6)
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [command, "grade", samples, "-j", "1"], stdout=subprocess.PIPE, stderr=theirs, text=True
    )
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "[#" in shown and "/s" in shown and " left" in shown
    assert "pass@1" in done.stdout and f"{samples}_results.jsonl" in done.stdout


def test_the_report_keeps_its_files_mode_and_links(grade, tmp_path):
    report, link = tmp_path / "report.html", tmp_path / "link.html"
    report.write_text("old" * 100_000)
    report.chmod(0o660)
    (tmp_path / "twin").hardlink_to(report)
    grade([RIGHT], "--report", report)
    assert report.stat().st_mode & 0o777 == 0o660 and report.samefile(tmp_path / "twin")
    assert report.read_text().endswith("</html>\n") and "Failures" not in report.read_text()
    link.symlink_to(report)
    grade([WRONG], "--report", link)
    assert link.is_symlink() and "Failures" in report.read_text()


def test_the_report_keeps_text_as_text(grade, tmp_path):
    markup = "</pre></summary><script>alert(1)</script><img src=x>"
    rows = [RIGHT, {"task_id": "<img src=y>", "code": f"raise ValueError({markup!r})", "test": "pass"}]
    rows.append({"code": f"print({markup!r})", "tests": [{"input": markup, "output": markup + "\ud800"}]})
    grade(rows, "--report", tmp_path / "report.html")
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert not tags & {"script", "img", "link"}
    assert {
        "Verdicts",
        "Hardest tasks",
        "CPU time per sample",
        "Failures",
        "<img src=y>",
        "\n" + markup,
    } <= set(texts)
