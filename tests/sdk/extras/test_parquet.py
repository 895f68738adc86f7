"""Parquet files as samples and as problems. They are read by whichever Python has pyarrow."""

import datetime
import gzip
import json
import math
import os
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = [{"task_id": n, "code": f"x = {n}  # é😀", "test": "assert x % 2"} for n in range(40)]
VERDICTS = ["wrong_answer", "passed"] * 20


@pytest.fixture(autouse=True)
def python_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))


@pytest.fixture
def save(tmp_path):
    def save_table(rows, name="samples", **options):
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
        pq.write_table(table, tmp_path / name, **options)
        return tmp_path / name

    return save_table


@pytest.fixture
def grade(command):
    def grade_file(*arguments, status=0, **options):
        done = subprocess.run([command, "grade", "-o", "-", *arguments], capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return [
            json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()
        ], done.stderr.decode()

    return grade_file


def verdicts(rows):
    return [row["verdict"] for row in rows]


@pytest.fixture
def bare_python(tmp_path):
    """An environment that lacks pyarrow."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    return tmp_path / "bare"


@pytest.mark.parametrize("options", [{}, {"row_group_size": 7, "compression": "zstd"}])
def test_from_a_file_a_pipe_or_gzip(grade, save, options):
    path = save(ROWS, **options)
    for arguments, data in (
        ([path], b""),
        (["-"], path.read_bytes()),
        (["-"], gzip.compress(path.read_bytes())),
    ):
        rows, _ = grade(*arguments, input=data)
        assert verdicts(rows) == VERDICTS
        assert [{key: row[key] for key in ROWS[0]} for row in rows] == ROWS
    with path.open() as stdin:
        assert verdicts(grade("-", stdin=stdin)[0]) == VERDICTS


def test_problems_and_chats(grade, save):
    problems = [{"task_id": n, "tests": [{"input": "3", "output": str(3 * n)}]} for n in (1, 2)]
    chat = [
        {"role": "user", "content": "Double it."},
        {"role": "assistant", "content": "print(2 * int(input()))"},
    ]
    samples = save([{"task_id": n, "messages": chat} for n in (2, 1)])
    assert verdicts(grade(samples, "--problems", save(problems, "problems"))[0]) == ["passed", "wrong_answer"]


def test_values_that_json_lacks(grade, save):
    exact = Decimal("12345678901234567890.123456789")
    stamp = pa.struct([("at", pa.timestamp("ns")), ("sums", pa.list_(pa.decimal128(5, 2)))])
    columns = {
        "code": (pa.array(["x = 'é'".encode()]), "x = 'é'"),
        "test": (pa.array(["assert x == 'é'"]).dictionary_encode(), "assert x == 'é'"),
        "bytes": (pa.array([b"\xff\x00\n"]), "\udcff\0\n"),
        "nanoseconds": (pa.array([1], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
        "zoned": (pa.array([0], pa.timestamp("ms", "UTC")), "1970-01-01 00:00:00.000Z"),
        "date": (pa.array([datetime.date(2024, 2, 29)]), "2024-02-29"),
        "decimal": (pa.array([exact]), exact),
        "large": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "map": (
            pa.array([[(1, [("a", b"b")]), (2, [])]], pa.map_(pa.int8(), pa.map_(pa.utf8(), pa.binary()))),
            {"1": {"a": "b"}, "2": {}},
        ),
        "nested": (
            pa.array([[{"at": 0, "sums": [Decimal("1.50"), None]}, None]], pa.list_(stamp)),
            [{"at": "1970-01-01 00:00:00.000000000", "sums": [Decimal("1.50"), None]}, None],
        ),
        "none": (pa.array([None], pa.map_(pa.utf8(), pa.utf8())), None),
        "infinite": (pa.array([-math.inf]), -math.inf),
    }
    table = pa.table({name: array for name, (array, _) in columns.items()} | {"nan": [math.nan]})
    [row], _ = grade(save(table))
    assert row["passed"] and math.isnan(row["nan"])
    assert {name: row[name] for name in columns} == {name: value for name, (_, value) in columns.items()}


def test_a_row_group_need_not_fit_in_memory(command, save, tmp_path):
    size, count = 250_000, 2000
    pad = pa.chunked_array([pa.array(["x" * size] * 10)] * (count // 10))
    table = pa.table({"task_id": range(count), "pad": pad, "test": ["assert x"] * count})
    problems = save(table, use_dictionary=False, write_batch_size=10)
    assert pq.ParquetFile(problems).num_row_groups == 1
    samples = save([{"task_id": count - 1, "code": "x = 1"}], "one")
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True)\n"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    output = subprocess.check_output(
        [sys.executable, "-c", measure, command, "grade", samples, "--problems", problems]
    )
    assert int(output.split()[-1]) * 1024 < size * count / 2
    assert json.loads(Path(f"{samples}_results.jsonl").read_text())["passed"]


def test_damage_is_never_a_short_file(grade, save, tmp_path):
    path = save(ROWS, row_group_size=20)
    data = bytearray(path.read_bytes())
    start = pq.ParquetFile(path).metadata.row_group(1).column(1).dictionary_page_offset
    data[start : start + 30] = b"\xff" * 30
    for damaged, whole_rows in ((data, 20), (data[:-9], 0), (b"PAR1", 0)):
        path.write_bytes(damaged)
        rows, _ = grade(path, status=1)
        assert verdicts(rows) == [*VERDICTS[:whole_rows], "invalid"]
        assert "cannot read the Parquet file" in rows[-1]["failure"]["message"]
        assert "cannot read the Parquet file" in grade("-", "--problems", path, input=b"", status=2)[1]


def test_a_converter_that_dies_is_an_error(grade, save, tmp_path, monkeypatch):
    (tmp_path / "python3").write_text(
        f"#!/bin/sh\necho '{json.dumps(ROWS[1])}'\nprintf '{{\"co'\nkill -9 $$\n"
    )
    (tmp_path / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    rows, _ = grade(save(ROWS), status=1)
    assert verdicts(rows) == ["passed", "invalid"]
    assert "was killed" in rows[1]["failure"]["message"]


def test_without_pyarrow_the_message_says_so(grade, save, bare_python, monkeypatch):
    for folder in (bare_python / "bin", bare_python):
        monkeypatch.setenv("PATH", str(folder))
        assert "mayfly-sandbox[parquet]" in grade(save(ROWS), status=1)[1]
        assert "pyarrow" in grade("-", "--problems", save(ROWS), input=b"", status=2)[1]


def test_the_python_beside_the_command_comes_first(grade, save, bare_python, monkeypatch):
    for folder in ("libexec", "share"):
        (bare_python / folder).symlink_to(Path(os.environ["MAYFLY_PREFIX"], folder))
    monkeypatch.setenv("MAYFLY_PREFIX", str(bare_python))
    assert verdicts(grade("-", input=save(ROWS).read_bytes())[0]) == VERDICTS
    [packages] = bare_python.glob("lib/*/site-packages")
    (packages / "pyarrow.pth").write_text(str(Path(pa.__file__).parent.parent))
    monkeypatch.setenv("PATH", "/nonexistent")
    assert verdicts(grade(save(ROWS))[0]) == VERDICTS


def test_a_module_in_the_current_folder_is_not_imported(grade, save, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise SystemExit")
    assert verdicts(grade(save(ROWS), cwd=tmp_path)[0]) == VERDICTS


def test_resume_after_ctrl_c(command, save, tmp_path):
    samples = save([{**row, "pad": "x" * 100_000} for row in ROWS * 5])
    results = Path(f"{samples}_results.jsonl")
    with subprocess.Popen([command, "grade", samples, "-j", "1"], start_new_session=True) as process:
        while process.poll() is None and not (results.exists() and results.stat().st_size):
            os.sched_yield()
        os.killpg(process.pid, signal.SIGINT)
    subprocess.run([command, "grade", samples, "--resume"], check=True)
    assert verdicts(map(json.loads, results.read_text().splitlines())) == VERDICTS * 5
    save(ROWS)
    assert subprocess.run([command, "grade", samples, "--resume"]).returncode == 2
