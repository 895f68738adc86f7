"""Judge0's API with the default image: through its own client, which is always given our URL, and by hand."""

import base64
import io
import signal
import uuid
import zipfile

import httpx
import judge0
import pytest
from judge0 import Status
from serve.harness import KEY, eventually

SLEEP = "import time; time.sleep(500)"


def client_of(server, root="/judge0"):
    return judge0.Client(server.url + root, headers={"X-Auth-Token": KEY})


@pytest.fixture
def run(server):
    client = client_of(server)
    return lambda code, **fields: judge0.run(
        client=client, source_code=code, language=judge0.PYTHON, **fields
    )


def submit(server, code, query="wait=true", **fields):
    body = {"source_code": code, "language_id": 71, **fields}
    return server.call("POST", f"/judge0/submissions?{query}", body)


def zip_of(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return base64.b64encode(archive.getvalue()).decode()


def test_the_client_reads_the_server(server):
    client = client_of(server)
    assert client.version == "1.13.1" and client.config.max_memory_limit == 4096 * 1024
    assert [status["id"] for status in client.get_statuses()] == list(Status)
    assert client.get_language(71).name == "Python (image python)"
    assert not client.is_language_supported(judge0.COBOL)
    with pytest.raises(httpx.HTTPStatusError, match="id 77 doesn't exist"):
        client.get_language(77)
    with pytest.raises(httpx.HTTPStatusError, match="does not serve GET /judge0/statistics"):
        client.client.get("/statistics", headers=client.headers).raise_for_status()
    with pytest.raises(RuntimeError, match="Authentication failed"):
        judge0.Client(server.url + "/judge0", headers={"X-Auth-Token": "wrong"})


def test_the_clients_default_language_is_in_the_extra_edition(server):
    assert judge0.run(client=client_of(server, "/judge0/extra"), source_code="print(7)").stdout == "7\n"


def test_test_cases_in_batches(run):
    cases = [(f"{n}", f"{n * n + (n % 3 == 0)}") for n in range(45)]
    results = run("print(int(input()) ** 2)", test_cases=cases)
    assert [each.status for each in results] == [
        Status.WRONG_ANSWER if n % 3 == 0 else Status.ACCEPTED for n in range(45)
    ]
    assert results[4].stdout == "16\n" and results[4].time > 0 and results[4].finished_at


@pytest.mark.parametrize(
    ("output", "expected", "status"),
    [
        ("a \nb\t\n\n", "a\r\nb", 3),
        ("", "", 3),
        ("a", "", 4),
        (" a", "a", 4),
        ("a\n\nb", "a\nb", 4),
        ("a", "a\nb", 4),
    ],
)
def test_comparison(server, output, expected, status):
    assert (
        submit(server, f"print({output!r}, end='')", expected_output=expected).json["status"]["id"] == status
    )


@pytest.mark.parametrize(
    ("code", "fields", "status", "exit_code", "exit_signal"),
    [
        ("exit(139)", {}, 11, 139, None),
        ("def (", {}, 11, 1, None),
        ("import os; os.kill(os.getpid(), 11)", {}, 7, 0, 11),
        ("import os; os.kill(os.getpid(), 8)", {}, 9, 0, 8),
        ("import os; os.abort()", {}, 10, 0, 6),
        ("import os; os.kill(os.getpid(), 15)", {}, 12, 0, 15),
        ("while True: pass", {"cpu_time_limit": 0.2}, 5, 0, None),
        (SLEEP, {"wall_time_limit": 1}, 5, 0, None),
        ("while True: print('x' * 999)", {}, 8, 0, 25),
        ("print('x' * 1024)", {"max_file_size": 1}, 8, 0, 25),
        ("print('x' * 1024)", {"max_file_size": 0, "cpu_time_limit": 0, "stack_limit": 0}, 3, 0, None),
        ("print('x' * 1023)", {"max_file_size": 1}, 3, 0, None),
        ("open('f', 'wb').write(bytes(99999))", {"max_file_size": 1}, 11, 1, None),
        ("import os\nfor _ in range(9): os.fork() or os.read(os.pipe()[0], 1)", {}, 3, 0, None),
        (
            "import os\nfor _ in range(9): os.fork() or os.read(os.pipe()[0], 1)",
            {"max_processes_and_or_threads": 4},
            11,
            1,
            None,
        ),
    ],
)
def test_statuses(run, code, fields, status, exit_code, exit_signal):
    result = run(code, **fields)
    assert (result.status, result.exit_code, result.exit_signal) == (status, exit_code, exit_signal)


def test_memory(server):
    code = "kept = b'x' * (200 << 20)"
    reply = submit(server, code).json
    assert (reply["status"]["id"], reply["message"]) == (12, "Memory limit exceeded")
    reply = submit(server, code, memory_limit="300000").json
    assert reply["status"]["id"] == 3 and reply["memory"] > 200 << 10


def test_options(run, server):
    code = "import sys, resource\nprint(sys.argv[1:], flush=True)\n"
    code += "print(resource.getrlimit(3)[0], file=sys.stderr)"
    words = r"""a 'b c' "d\"" $HOME * ''"""
    result = run(code, command_line_arguments=words, redirect_stderr_to_stdout=True, stack_limit=8000)
    assert (result.stdout, result.stderr) == (
        f"{['a', 'b c', 'd' + chr(34), '$HOME', '*', '']}\n8192000\n",
        None,
    )
    before = len(server.audit(route="/judge0/submissions"))
    assert run("print(1)", number_of_runs=3).stdout == "1\n"
    assert len(server.audit(route="/judge0/submissions")) == before + 3


def test_additional_files(run, server):
    files = judge0.Filesystem(content=[judge0.File(name="package/helper.py", content="N = 41")])
    assert run("from package.helper import N; print(N + 1)", additional_files=files).stdout == "42\n"
    archive = zip_of({"empty/": "", "script.py": "print('not the source')", "../up": "x"})
    reply = submit(
        server, "import os; print(os.listdir('empty'), open('up').read())", additional_files=archive
    )
    assert reply.json["stdout"] == "[] x\n"
    for archive, cause in [("aGk=", "not a zip"), (zip_of({"large": bytes(65 << 20)}), "at most")]:
        reply = submit(server, "print(1)", additional_files=archive).json
        assert reply["status"]["id"] == 13 and cause in reply["message"]


def test_fields_and_base64(server):
    usual = {"token", "time", "memory", "stdout", "stderr", "compile_output", "message", "status"}
    assert set(submit(server, "print(1)").json) == usual
    assert submit(server, "print('é')", "wait=true&fields=stdout,status_id").json == {
        "stdout": "é\n",
        "status_id": 3,
    }
    assert submit(server, "1", "fields=stdout,nothing").json == {"error": "invalid fields: [nothing]"}

    reply = submit(server, r"import os; os.write(1, b'\xff')").json
    path = f"/judge0/submissions/{reply['token']}"
    assert "base64_encoded=true" in reply["error"] and server.call("GET", path).status == 400
    assert server.call("GET", path + "?base64_encoded=true").json["stdout"] == "/w=="
    assert submit(server, "print(1)", "base64_encoded=true").json == {"source_code": ["is not base64"]}


@pytest.mark.parametrize(
    "fields",
    [
        {"callback_url": "http://127.0.0.1:1/"},
        {"enable_network": True},
        {"enable_per_process_and_thread_memory_limit": True},
        {"compiler_options": "-O2"},
        {"command_line_arguments": "'open"},
        {"memory_limit": 10**9},
        {"cpu_time_limit": -1},
        {"number_of_runs": 21},
    ],
)
def test_what_is_refused_is_named_to_the_clients_user(run, fields):
    for cases in None, [("1", "1"), ("2", "2")]:
        with pytest.raises(httpx.HTTPStatusError, match=f"422 .*: {next(iter(fields))}: "):
            run("print(1)", test_cases=cases, **fields)


def test_a_status_line_holds_no_line_break(server):
    reply = server.call("GET", "/judge0/submissions/x?fields=a%0d%0aX-Added:%20yes")
    assert reply.status == 400 and "X-Added" not in reply.headers


def test_a_batch_takes_the_submissions_that_are_sound(server):
    sound = {"language_id": "71", "source_code": "print(1)"}
    reply = server.call("POST", "/judge0/submissions/batch", {"submissions": [{"language_id": 71}, sound, 5]})
    assert reply.status == 201 and [list(each) for each in reply.json] == [
        ["source_code"],
        ["token"],
        ["language_id"],
    ]
    for count in 0, 21:
        assert (
            server.call("POST", "/judge0/submissions/batch", {"submissions": [sound] * count}).status == 400
        )


def test_a_token_that_is_gone_says_so(server):
    token = submit(server, "print(1)").json["token"]
    assert uuid.UUID(token).version == 4
    assert server.call("DELETE", f"/judge0/submissions/{token}").json["stdout"] == "MQo="
    gone = judge0.Submission()
    gone.token = token
    with pytest.raises(httpx.HTTPStatusError, match="404 .* is gone"):
        client_of(server).get_submission(gone)
    client_of(server).get_submissions([gone])
    assert gone.status == Status.INTERNAL_ERROR and b"is gone" in base64.b64decode(gone.message)


def test_old_results_make_room_for_new_ones(serve):
    server = serve()
    code = "import os; os.write(1, bytes(60 << 20))"
    tokens = [
        submit(server, code, "wait=true&fields=token", max_file_size=65536).json["token"] for _ in range(9)
    ]
    statuses = [server.call("GET", f"/judge0/submissions/{token}?fields=status").status for token in tokens]
    assert statuses[0] == 404 and statuses[-1] == 200 and statuses == sorted(statuses, reverse=True)


def test_a_full_queue_and_a_shutdown_with_it(serve):
    server = serve("-j", 1, "--max-queue", 2)
    tokens = [submit(server, SLEEP, "", wall_time_limit=600).json["token"] for _ in range(3)]
    path = "/judge0/submissions/batch?tokens=" + ",".join(tokens)
    eventually(
        lambda: [each["status"]["id"] for each in server.call("GET", path).json["submissions"]] == [2, 1, 1]
    )
    assert (server.metric("calls_running"), server.metric("calls_queued")) == (1, 2)
    refused = submit(server, "print(1)")
    assert (refused.status, refused.json) == (503, {"error": "queue is full"})
    assert server.call("DELETE", f"/judge0/submissions/{tokens[0]}").status == 400
    assert server.stop(signal.SIGTERM) == 0, server.stderr
    assert [line["status"] for line in server.audit(route="/judge0/submissions")] == ["cancelled"] * 3


def test_a_client_that_stops_waiting_stops_its_submission(server):
    body = {"source_code": SLEEP, "language_id": 71, "wall_time_limit": 600}
    connection = server.send("POST", "/judge0/submissions?wait=true", body)
    eventually(lambda: server.metric("calls_running") == 1)
    connection.close()
    eventually(lambda: server.metric("calls_running") == 0)


def test_only_a_submission_that_asks_has_the_servers_network(serve):
    server = serve("--allow", "allowed.invalid")
    code = "import socket\ntry: socket.gethostbyname('allowed.invalid')\nexcept OSError: pass"
    assert submit(server, code).json["status"]["id"] == 3
    assert server.metric("denied_connections_total") > 0
    assert submit(server, "print(1)", enable_network=True).json["stdout"] == "1\n"
