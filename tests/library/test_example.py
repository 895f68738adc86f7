"""The library as a program outside the project meets it, through examples/run_job.c."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def build(command):
    return Path(command).parent.parent


def run_jobs(program, *codes):
    return subprocess.run([program, *codes], capture_output=True, text=True, check=True).stdout


def test_the_manual_shows_the_example():
    assert (ROOT / "examples/run_job.c").read_text() in (ROOT / "docs/library.md").read_text()


def test_the_example_runs_each_job_afresh(build):
    assert run_jobs(build / "examples/run_job", "x = 2; print(x)", "print(x)") == "2\n[ok]\n[error]\n"


def test_the_shared_library_finds_its_installation(build, tmp_path):
    flags = ["-std=c11", "-I", ROOT / "vmm/include", "-L", build / "lib", f"-Wl,-rpath,{build}/lib"]
    subprocess.run(["cc", *flags, ROOT / "examples/run_job.c", "-lmayfly", "-o", tmp_path / "a"], check=True)
    assert run_jobs(tmp_path / "a", "print(1+1)") == "2\n[ok]\n"


@pytest.mark.parametrize("library", ["libmayfly.a", "libmayfly.so"])
def test_only_public_names_are_exported(build, library):
    listing = subprocess.check_output(["nm", "-g", "--defined-only", build / "lib" / library], text=True)
    symbols = [line.split() for line in listing.splitlines() if len(line.split()) == 3]
    names = {name.partition("@")[0] for _, kind, name in symbols if kind != "A"}  # A is a version's own name
    header = (ROOT / "vmm/include/mayfly.h").read_text()
    assert "mayfly_run" in names
    assert [name for name in names if f"{name}(" not in header] == []


@pytest.mark.parametrize(("solved", "status"), [(True, "[ok]"), (False, "[error]")])
def test_humaneval(build, datasets, solved, status):
    with gzip.open(datasets / "humaneval/HumanEval.jsonl.gz") as file:
        problems = [json.loads(line) for line in file]
    codes = [
        problem["prompt"]
        + (problem["canonical_solution"] if solved else "    pass")
        + f"\n{problem['test']}\ncheck({problem['entry_point']})"
        for problem in problems
    ]
    assert run_jobs(build / "examples/run_job", *codes).split() == [status] * 164
