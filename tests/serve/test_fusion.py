"""SandboxFusion's route, through its own client and as verl calls it."""

import asyncio
import base64
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sandbox_fusion
from sandbox_fusion import RunCodeRequest
from serve.harness import eventually, is_alive

CALLS = int(os.environ.get("MAYFLY_TEST_CALLS", "640"))


@pytest.fixture
def fusion(serve):
    """fusion(code, ...) through the client, which cannot send a key."""
    url = serve(key=None).url

    def run(code, language="python", **fields):
        return sandbox_fusion.run_code(
            RunCodeRequest(code=code, language=language, **fields), url, max_attempts=1
        )

    run.url = url
    return run


def outcome(reply):
    return reply.status.value, reply.run_result.status.value, reply.run_result.return_code


def test_python(fusion):
    files = {"helper.py": base64.b64encode(b"N = 41").decode(), "skipped": None}
    code = (
        "import helper, sys\nprint(__name__, helper.N + int(sys.stdin.read()))\nopen('out', 'w').write('hi')"
    )
    reply = fusion(code, stdin="1", files=files, fetch_files=["out", "absent"])
    assert outcome(reply) == ("Success", "Finished", 0)
    assert (reply.run_result.stdout, reply.files) == ("__main__ 42\n", {"out": "aGk="})
    assert outcome(fusion("def (")) == ("Failed", "Finished", 1)
    late = fusion("print('so far')\nwhile True: pass", run_timeout=0.5)
    assert outcome(late) == ("Failed", "TimeLimitExceeded", None) and late.run_result.stdout == "so far\n"
    request = RunCodeRequest(code="print(2)", language="python")
    assert (
        asyncio.run(sandbox_fusion.run_code_async(request, fusion.url, max_attempts=1)).run_result.stdout
        == "2\n"
    )


def test_bash_and_other_languages(fusion):
    reply = fusion("read line; yes $line | head -2; exit 4", "bash", stdin="a\n")
    assert outcome(reply) == ("Failed", "Finished", 4)
    assert (reply.run_result.stdout, reply.run_result.stderr) == ("a\na\n", "")
    with pytest.raises(Exception, match="lean.* is not supported"):
        fusion("", "lean")


def test_pytest(fusion, data_image):
    assert outcome(fusion("def test_a(): assert 1", "pytest", run_timeout=60)) == ("Success", "Finished", 0)
    reply = fusion("def test_a(): assert 1 == 2", "pytest", run_timeout=60)
    assert outcome(reply) == ("Failed", "Finished", 1) and "1 failed" in reply.run_result.stdout


def as_verl(server, code, stdin=None, **changes):
    """All eight fields, a connection of its own, and the key in the URL."""
    body = {
        "compile_timeout": 10,
        "run_timeout": 10,
        "code": code,
        "stdin": stdin,
        "memory_limit_MB": 1024,
        "language": "python",
        "files": {},
        "fetch_files": [],
    }
    return server.send("POST", f"/run_code?key={server.key}", body | changes, {"X-API-Key": None})


def verdict(connection):
    response = connection.getresponse()
    reply = json.load(response)
    connection.close()
    if response.status != 200:
        return response.status
    return reply["run_result"]["stdout"] if reply["status"] == "Success" else reply["run_result"]["status"]


def test_64_at_a_time_none_lost_or_misjudged(server):
    def judged_rightly(number):
        code, expected = random.Random(number).choice(
            [
                ("print(int(input()) * 2)", f"{number * 2}\n"),
                ("import sys, collections\nprint(len(sys.stdin.read()))", f"{len(str(number))}\n"),
                ("assert input() == ''", "Finished"),
                ("print(input()", "Finished"),
            ]
        )
        return verdict(as_verl(server, code, str(number), compile_timeout=100)) == expected

    with ThreadPoolExecutor(64) as threads:
        assert sum(threads.map(judged_rightly, range(CALLS))) == CALLS


def test_endless_loops_give_way(serve):
    server = serve()
    loops = [as_verl(server, "while True: pass", run_timeout=600) for _ in range(8)]
    eventually(lambda: server.metric("calls_running") == 8)
    with ThreadPoolExecutor(56) as threads:
        answers = list(threads.map(lambda n: verdict(as_verl(server, f"print({n})")), range(56)))
    assert answers == [f"{n}\n" for n in range(56)] and server.metric("calls_running") == 8

    for connection in loops:
        connection.close()


def scheduling(pid):
    """A process's state, its CPU time in ticks and its priority."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return fields[0], int(fields[11]) + int(fields[12]), int(fields[16])


@pytest.mark.alone
def test_long_calls_take_turns_at_the_usual_priority(serve):
    server = serve(wrapper=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    loops = [as_verl(server, "while True: pass", run_timeout=600) for _ in range(4)]

    def long_ones():
        return [pid for pid in server.children() if is_alive(pid) and scheduling(pid)[1] >= 20]

    eventually(lambda: len(long_ones()) == 4)
    pids = long_ones()
    eventually(lambda: [scheduling(pid)[0] for pid in pids].count("S") == 3)
    for pid, ticks in [(pid, scheduling(pid)[1]) for pid in pids]:
        eventually(lambda pid=pid, ticks=ticks: scheduling(pid)[1] > ticks + 2)
        assert scheduling(pid)[2] == scheduling(server.process.pid)[2]

    code = "import time\nwhile time.process_time() < 0.4: pass\nprint('right')"
    assert verdict(as_verl(server, code, run_timeout=0.6, compile_timeout=600)) == "right\n"
    for connection in loops:
        connection.close()


def test_a_call_that_cannot_start_in_time_is_a_counted_504(serve):
    server = serve("-j", 1)
    blocker = as_verl(server, "import time; time.sleep(500)", run_timeout=600)
    eventually(lambda: server.metric("calls_running") == 1)
    assert verdict(as_verl(server, "print(1)", compile_timeout=0, run_timeout=0.1)) == 504
    assert server.metric('request_errors_total{code="overloaded"}') == 1
    blocker.close()
