"""Runs that are interrupted, and VMs that die: no row is lost, doubled or misjudged."""

import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from grade import steadiness
from processes import children

COUNT = 120
CODES = ["import time\ndef f(): time.sleep(0.02); return 1", "def f(): return 2"]
ROWS = [{"task_id": number, "code_list": CODES, "test": "assert f() == 1"} for number in range(COUNT)]
WANTED = [(number, verdict) for number in range(COUNT) for verdict in ("passed", "wrong_answer")]


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results.jsonl"


@pytest.fixture
def start(command, save, results):
    samples = save(ROWS)

    def start_grading(*flags):
        arguments = [command, "grade", samples, "-o", results, "-j", "2", "--json", *flags]
        return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    start_grading.samples = samples
    return start_grading


def wait_for_rows(results, process, count):
    while not results.exists() or results.read_bytes().count(b"\n") < count:
        assert process.poll() is None
        time.sleep(0.005)


def assert_completes(process, results):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    rows = [json.loads(line) for line in results.read_text().splitlines()]
    assert [(row["task_id"], row["verdict"]) for row in rows] == WANTED
    summary = json.loads(stdout)
    assert (summary["samples"], summary["pass@1"]) == (2 * COUNT, 0.5)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_resume_after_a_signal(start, results, number, status):
    process = start()
    wait_for_rows(results, process, 5)
    process.send_signal(number)
    process.communicate()
    assert process.returncode == status
    kept = results.read_bytes()
    assert kept.count(b"\n") < 2 * COUNT
    assert_completes(start("--resume"), results)
    assert results.read_bytes().startswith(kept)


def test_resume_after_a_torn_row_in_the_middle_of_a_list(start, results):
    assert_completes(start("--resume"), results)
    lines = results.read_bytes().splitlines(True)
    results.write_bytes(b"".join(lines[:-9]) + lines[-9][:-1])
    assert_completes(start("--resume"), results)
    whole = results.read_bytes()
    assert_completes(start("--resume"), results)
    assert results.read_bytes() == whole


def test_resume_from_the_note_of_release_1(command, save, results):
    """The note is as that release wrote it for these rows and flags."""
    samples = save([{"task_id": 1, "code": "x = 1"}, {"task_id": 1, "code": "x = 2"}])
    problems = save([{"task_id": 1, "test": "assert x == 1"}])
    note = {
        "version": 1,
        "samples": 4899474040498339087,
        "problems": 7492996389966040319,
        "options": 3947079925767609167,
    }
    Path(f"{results}.resume").write_text(json.dumps(note))
    results.write_text('{"task_id":1,"verdict":"timeout"}\n')
    flags = ["--problems", problems, "-o", results, "--fail-fast", "--seed", "7", "--resume", "--json"]
    done = subprocess.run([command, "grade", samples, *flags], capture_output=True, check=True)
    assert json.loads(done.stdout)["verdicts"] == {"timeout": 1, "wrong_answer": 1}


@pytest.mark.parametrize("numbers", [[None], [None, None], [0, 0], [0, 1, None, None]])
def test_resume_refuses_results_of_other_answers(command, save, results, numbers):
    """Release 1 gave one result for a list of responses, which now gives one for each."""
    samples = save([{"responses": ["x = 1", "x = 2"], "test": "assert x"}, {"code": "", "test": "assert 1"}])
    arguments = [command, "grade", samples, "-o", results, "--resume"]
    subprocess.run(arguments, capture_output=True, check=True)
    old = "".join(json.dumps({"verdict": "invalid", "code_index": number}) + "\n" for number in numbers)
    results.write_text(old)
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 2 and "Without --resume it starts again" in done.stderr
    assert results.read_text() == old


def test_resume_after_the_disk_fills(start, results):
    """A limit on file size fails a write part of the way through, as a full disk does."""
    process = start()
    wait_for_rows(results, process, 5)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (30_001, 30_001))
    _, stderr = process.communicate()
    assert process.returncode == 1 and "cannot write" in stderr and "--resume" in stderr
    assert results.read_bytes().endswith(b"}\n")
    assert_completes(start("--resume"), results)


def test_a_full_device_is_an_error(start):
    process = start("-o", "/dev/full")
    assert "No space left" in process.communicate()[1] and process.returncode == 1


def test_resume_refuses_another_runs_results(start, results):
    def assert_refused(cause, *flags):
        process = start("--resume", *flags)
        assert cause in process.communicate()[1] and process.returncode == 2

    first = start()
    wait_for_rows(results, first, 5)
    first.send_signal(signal.SIGSTOP)
    assert_refused("another run")
    first.kill()
    first.communicate()
    kept = results.read_bytes()
    assert_refused("flags", "--strict")
    assert_refused("flags", "--tolerance", "1e-6")
    assert_refused("flags", "--code-field", "code_list")
    original = start.samples.read_bytes()
    start.samples.write_bytes(original[:-4] + b'2"}\n')
    assert_refused("samples have changed")
    start.samples.write_bytes(original)
    Path(f"{results}.resume").unlink()
    assert_refused("missing")
    assert results.read_bytes() == kept


def kill_child(process, pid):
    """By a descriptor, and only while it is still the grader's: a process number may be used again."""
    with contextlib.suppress(ProcessLookupError):
        handle = os.pidfd_open(pid)
        try:
            if pid in children(process.pid):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                return True
        finally:
            os.close(handle)
    return False


@pytest.mark.alone
def test_waiting_for_a_core_is_no_timeout_under_strict(command, save):
    """With so many samples on one core, each one's tests sit idle for longer than the wall limit."""
    samples = save([{"code": "def f(): return sum(range(4_000_000))", "test": "f(); f()"}] * 24)
    core = str(min(os.sched_getaffinity(0)))
    flags = ["-j", "24", "--json", "--strict", "--wall-timeout", "2"]
    done = subprocess.run(["taskset", "-c", core, command, "grade", samples, *flags], capture_output=True)
    assert json.loads(done.stdout)["verdicts"] == {"passed": 24}


def test_under_strict_each_vm_pays_for_its_own_sleep_alone(expect):
    def row(solution_s, test_s):
        return {
            "code": f"import time\ndef f(): time.sleep({solution_s})",
            "test": f"import time\nfor _ in range(2): f(); time.sleep({test_s})",
        }

    stuck = {"code": "import ctypes\ndef f(): ctypes.CDLL(None).syscall(1000, 0, b'x' * 8, 8)", "test": "f()"}
    cases = [("passed", row(0.35, 0.35)), ("timeout", row(0.6, 0)), ("timeout", stuck)]
    expect(cases, "--strict", "--wall-timeout", 1, "-j", 3)


def test_random_stops_change_no_verdict(command, tmp_path):
    """`make test-steadiness` is the long form of this."""
    assert steadiness.compare(command, 17, True, 1, tmp_path, ["stopped"]) == []


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_monitors_killed_at_random(start, results, flags):
    generator = random.Random(4)
    process = start(*flags)
    killed = 0
    for count in range(2, 2 * COUNT - 40, 8):  # paced by progress, so that no row meets every kill
        wait_for_rows(results, process, count)
        monitors = children(process.pid)
        killed += bool(monitors) and kill_child(process, generator.choice(monitors))
    assert killed >= 5
    assert_completes(process, results)
