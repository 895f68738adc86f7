"""What the summary says of warnings and of missing modules."""

import json
import subprocess

FREE = {"code": "", "test": "pass"}
HALF_FREE = {"code": "x = 1", "test": "def test_a(): pass\ndef test_b(): assert x"}


def test_warnings_are_counted_in_each_form(grade, command, save, tmp_path):
    rows = [FREE, HALF_FREE, FREE, {"code": "x = 1", "test": "assert x", "warnings": ["the row's own"]}]
    graded = grade(rows, "--report", tmp_path / "report.html")
    [whole], [half] = (row["warnings"] for row in graded.rows[:2])
    assert graded.summary["warnings"] == {whole: 2, half: 1}
    assert f"<td>{whole}</td><td>2<" in (tmp_path / "report.html").read_text()
    table = subprocess.run([command, "grade", save(rows)], capture_output=True, text=True).stdout
    assert f" 2  {whole}\n" in table and f" 1  {half}\n" in table


def test_the_list_of_warnings_is_bounded_and_plain(command, save, tmp_path):
    results = tmp_path / "results.jsonl"
    words = [command, "grade", save([FREE] * 30), "-o", results, "--json"]
    subprocess.run(words, check=True, capture_output=True)
    rows = [json.loads(line) for line in results.read_text().splitlines()]
    texts = [f'{number}\x1b[2J"<b>{"x" * 999}' for number in range(30)]
    results.write_text(
        "".join(json.dumps(row | {"warnings": [text]}) + "\n" for row, text in zip(rows, texts, strict=True))
    )
    counts = json.loads(subprocess.check_output([*words, "--resume"]))["warnings"]
    assert list(counts.values()) == [1] * 20 + [10] and list(counts)[-1] == "other warnings"
    assert all(text.isprintable() and len(text) < 200 for text in counts)


def test_a_missing_submodule_is_not_taken_for_its_package(grade):
    rows = [{"code": "import json.absent", "test": "assert f()"}]
    assert grade(rows).summary["missing_modules"] == {"json.absent": 1}
