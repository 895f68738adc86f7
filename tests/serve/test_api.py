"""Mayfly's own routes. Every answer here is also held to the OpenAPI description that the server gives."""

import base64
import hashlib
import json
import re
import signal
from pathlib import Path

import jsonschema
import openapi_spec_validator
import pytest
from prometheus_client.parser import text_string_to_metric_families
from serve.harness import eventually


class Described:
    def __init__(self, server):
        self.server, self.description = server, server.call("GET", "/openapi.json").json

    def validator(self, schema):
        return jsonschema.Draft202012Validator({**schema, "components": self.description["components"]})

    def check(self, name, value):
        self.validator({"$ref": f"#/components/schemas/{name}"}).validate(value)
        return value

    def call(self, method, path, body=None):
        operation = self.description["paths"][path][method.lower()]
        reply = self.server.call(method, path, body)
        if reply.status != 200:
            self.check("Error", reply.json)
            return reply
        if body:
            self.validator(operation["requestBody"]["content"]["application/json"]["schema"]).validate(body)
        kind = reply.headers.get_content_type()
        schema = operation["responses"]["200"]["content"][kind]["schema"]
        self.validator(schema).validate(reply.json if kind == "application/json" else reply.body.decode())
        return reply

    def run(self, code, **fields):
        reply = self.call("POST", "/v1/run", {"code": code, **fields})
        assert reply.status == 200, reply.body
        return reply.json

    def members(self, schema):
        if "$ref" in schema:
            return self.members(self.description["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        inherited = [name for part in schema.get("allOf", []) for name in self.members(part)]
        return inherited + list(schema.get("properties", {}))


@pytest.fixture
def api(server):
    return Described(server)


def test_the_description_is_valid_and_each_example_works(api):
    openapi_spec_validator.validate(api.description)
    for path, operations in api.description["paths"].items():
        for method, operation in operations.items():
            example = (
                operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
            )
            assert api.call(method.upper(), path, example).status == 200
            stranger = api.server.call(method.upper(), path, example, {"X-API-Key": None})
            assert stranger.status == (200 if operation.get("security") == [] else 401)


def test_a_command(api):
    script = "cat - /home/user/in; echo $WORD $USER $PWD >/tmp/out; exit 3"
    body = {
        "command": ["sh", "-c", script],
        "user": "root",
        "cwd": "/etc",
        "stdin": "a",
        "env": {"WORD": "w"},
    }
    body |= {"files": {"in": "Yg=="}, "fetch_files": ["/tmp/out"]}
    result = api.call("POST", "/v1/exec", body).json
    assert (result["status"], result["exit_code"], result["stdout"]) == ("error", 3, "ab")
    assert base64.b64decode(result["files"]["/tmp/out"]) == b"w root /etc\n"
    assert api.server.audit(route="/v1/exec", status="error")
    assert api.call("POST", "/v1/exec", {"command": ["absent"]}).json["exit_code"] == 127
    for command in (None, [], [""], ["echo", "a\0b"], ["echo", "x" * 2**21]):
        assert api.call("POST", "/v1/exec", {"command": command}).status == 400


def test_each_of_mayflys_routes_is_described(api, serve):
    table = (Path(__file__).parents[2] / "frontends/routes.c").read_text()
    routes = set(re.findall(r'"(/[^"]*)", \w+, (?:NULL|fusion_write_error), (?!fusion_refuse)', table))
    routes = {route.replace("*", "{name}") for route in routes if not route.startswith("/peer/")}
    of_node = Described(serve("--node", "a")).description
    openapi_spec_validator.validate(of_node)
    assert routes - {"/mcp", "/page.js"} == set(of_node["paths"])
    del of_node["paths"]["/v1/nodes/{name}"]
    assert api.description == of_node


@pytest.mark.parametrize("path", ["/v1/run", "/v1/exec", "/v1/grade", "/v1/check", "/run_code"])
def test_each_described_member_is_read_and_checked(api, path):
    content = api.description["paths"][path]["post"]["requestBody"]["content"]["application/json"]
    validator = api.validator(content["schema"])
    for name in api.members(content["schema"]):
        wrong = [
            body
            for value in (True, "x", -1.5, [[]], {"a": 1})
            if not validator.is_valid(body := content["example"] | {name: value})
        ]
        assert wrong
        for body in wrong:
            reply = api.call("POST", path, body)
            assert reply.status == 400 and name in reply.json["error"]["message"], body


def test_a_run_with_everything(api):
    code = (
        "import os, sys\n"
        "print(sys.argv, os.environ['A'], input(), open('in/data', 'rb').read())\n"
        "open('out', 'wb').write(b'\\0\\xff')"
    )
    files = {"in/data": base64.b64encode(b"\x00\x01").decode()}
    result = api.run(
        code,
        filename="main.py",
        args=["x y"],
        env={"A": "é"},
        stdin="line\n",
        files=files,
        fetch_files=["out", "no"],
    )
    assert result["stdout"] == "['main.py', 'x y'] é line b'\\x00\\x01'\n"
    assert result["files"] == {"out": "AP8="}
    echoed = api.run("import os; os.write(1, os.read(0, 9))", stdin_base64="/wA=")
    assert (echoed["stdout"], echoed["stdout_base64"]) == ("\ufffd\0", "/wA=")


@pytest.mark.parametrize(
    ("code", "limits", "status"),
    [
        ("raise KeyError(1)", {}, "error"),
        ("while True: pass", {"timeout": 0.1}, "timeout"),
        ("import time; time.sleep(99)", {"wall_timeout": 0.1}, "timeout"),
        ("x = b'x' * (100 << 20)", {"memory_mib": 32}, "memory_limit"),
        ("while True: print(1)", {"max_output": 100}, "output_limit"),
        ("import ctypes; ctypes.string_at(0)", {}, "crashed"),
    ],
)
def test_statuses(api, code, limits, status):
    assert api.run(code, **limits)["status"] == status


def test_runs_share_nothing_unless_seeded(api):
    api.run("import builtins; builtins.left = 1; open('left', 'w').close()")
    assert (
        api.run("import builtins, os; print(hasattr(builtins, 'left'), os.path.exists('left'))")["stdout"]
        == "False False\n"
    )
    draws = [
        api.run("import random; print(random.random())", **seed)["stdout"]
        for seed in ({}, {}, {"seed": 1}, {"seed": 1})
    ]
    assert draws[0] != draws[1] and draws[2] == draws[3]


def test_events(api):
    code = "import os, time\nos.write(1, b'a\\xc3'); time.sleep(0.05)\n"
    code += "os.write(1, b'\\xa9'); os.write(2, b'\\xff'); 1/0"
    reply = api.server.call("POST", "/v1/run", {"code": code}, {"Accept": "text/event-stream"})
    *output, last = [
        (name, json.loads(data))
        for name, data in re.findall(r"event: (\w+)\ndata: (.*)\n\n", reply.body.decode())
    ]
    texts = {"stdout": "", "stderr": ""}
    for name, data in output:
        texts[name] += api.check("OutputEvent", data)["text"]
    assert texts["stdout"] == "aé" and texts["stderr"].startswith("\ufffdTraceback")
    assert last[0] == "result" and api.check("Result", last[1])["error"]["name"] == "ZeroDivisionError"


def test_grade(api):
    tests = [{"input": "1", "output": "2"}, {"input": "2", "output": "4"}]
    samples = [
        {"task_id": "right", "code": "print(int(input()) * 2)", "tests": tests},
        {"task_id": "half", "code": "print(2)", "tests": tests},
        {"task_id": "slow", "code": "def f():\n    while True: pass", "test": "f()"},
        "not a row",
    ]
    reply = api.call("POST", "/v1/grade", {"samples": samples, "timeout": 0.5, "strict": True}).json
    assert [(row["verdict"], row["reward"]) for row in reply["results"]] == [
        ("passed", 1),
        ("wrong_answer", 0.5),
        ("timeout", 0),
        ("invalid", None),
    ]
    binary = api.call("POST", "/v1/grade", {"samples": samples[:2] * 50, "reward": "binary"}).json
    assert [row["reward"] for row in binary["results"]] == [1, 0] * 50
    assert api.call("POST", "/v1/grade", {"samples": []}).json["results"] == []


def test_grade_with_an_interactor(api):
    code = "import sys; print(1, flush=True); sys.exit(42 if input() == '2' else 43)"
    interactor = {"language": "python", "protocol": "kattis", "code": code}
    problem = {"tests": [{"input": "", "output": ""}], "interactor": interactor}
    answers = ["print(int(input()) + 1)", "print(input())", "1 / 0"] * 3
    results = api.call("POST", "/v1/grade", {"problem": problem, "answers": answers}).json["results"]
    assert [row["verdict"] for row in results] == ["passed", "wrong_answer", "runtime_error"] * 3


def test_a_solution_that_wears_out_its_interactor_times_out(serve):
    api = Described(serve("--timeout", 0.5, "--max-timeout", 0.5))
    slow = "def interact(_, __, read, write):\n    while True: read(); sum(range(10**6))"
    row = {
        "code": "while True: print(1, flush=True)",
        "tests": [{"input": "", "output": ""}],
        "interactor": slow,
    }
    (result,) = api.call("POST", "/v1/grade", {"samples": [row]}).json["results"]
    assert result["verdict"] == "timeout"
    assert "interactor's time limit" in result["failure"]["message"]


def test_grade_answers_to_problems(api):
    def group(number, *answers):
        problem = {"tests": [{"input": "", "output": str(number)}], "code": f"print({number})"}
        return {"problem": problem, "answers": [f"print({answer})" for answer in answers]}

    reply = api.call("POST", "/v1/grade", group(1, 1, 2, 1, 2) | {"k": [1, 3]}).json
    assert [row["reward"] for row in reply["results"]] == [1, 0, 1, 0]
    assert not {"tests", "code"} & reply["results"][0].keys()
    assert [reply["summary"][name] for name in ("tasks", "pass@1", "pass@3")] == [1, 0.5, 1]

    groups = [group(1, 2, 1), group(2), {"problem": {}, "answers": [""]}, group(3, 3)]
    reply = api.call("POST", "/v1/grade", {"groups": groups}).json
    assert [row["reward"] for row in reply["results"]] == [0, 1, None, 1]
    assert reply["summary"]["pass@1"] == 0.75
    for body, words in [
        ({}, "samples"),
        ({"answers": [""]}, "problem"),
        ({"problem": {}}, "answers"),
        ({"problem": {}, "answers": ["", None]}, "answers"),
        (group(1, 1) | {"samples": []}, "one of"),
        (group(1, 1) | {"code_field": "code"}, "code_field"),
        ({"groups": [group(1, 1), 5]}, "item 2"),
        ({"groups": {}}, "groups"),
    ]:
        reply = api.call("POST", "/v1/grade", body)
        assert reply.status == 400 and words in reply.json["error"]["message"], body


def test_rows_with_lists_of_answers_keep_their_order(api):
    tests = [{"input": "", "output": "1"}]
    codes = [["print(0)", "print(1)", "print(2)"], "print(3)", ["print(4)"], ["print(5)", "print(6)"]]
    reply = api.call(
        "POST", "/v1/grade", {"samples": [{"code": code, "tests": tests} for code in codes]}
    ).json
    assert [(row["code"], row["passed"]) for row in reply["results"]] == [
        (f"print({number})", number == 1) for number in range(7)
    ]


def test_check(api):
    problems = [{"solution": f"def f(): return {value}", "test": "assert f() == 1"} for value in (1, 2)]
    reply = api.call("POST", "/v1/check", {"problems": [*problems, {"test": "pass"}, 5], "strict": True}).json
    findings = ["ok", "unwinnable", "free", "unreadable"]
    assert [(row["line"], row["finding"]) for row in reply["results"]] == list(enumerate(findings, 1))
    assert reply["summary"]["findings"] == dict.fromkeys(findings, 1)
    assert api.call("POST", "/v1/check", {"problems": []}).json["results"] == []
    assert api.call("POST", "/v1/check", {"samples": problems}).status == 400


def test_defaults_and_ceilings(serve):
    api = Described(serve("--memory", 32, "--max-memory", 128, "--max-timeout", 5))
    hungry = "x = b'x' * (60 << 20)"
    assert (api.run(hungry)["status"], api.run(hungry, memory_mib=128)["status"]) == ("memory_limit", "ok")
    for fields, status, words in [
        ({"memory_mib": 129}, 400, "--max-memory"),
        ({"timeout": 6}, 400, "--max-timeout"),
        ({"wall_timeout": 12}, 400, "--max-timeout"),
        ({"image": "absent"}, 404, "absent"),
        ({"allow": ["service.test"]}, 400, "service.test"),
    ]:
        reply = api.call("POST", "/v1/run", {"code": "", **fields})
        assert reply.status == status and words in reply.json["error"]["message"]


def test_audit_lines(serve):
    server = serve()
    metadata = {"review": {"risk": "low", "findings": ["a\nb\u2028\x1b"]}}
    server.run("print('private')", metadata=metadata, trace_id="run-1")
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    reply = server.call(
        "POST",
        f"/run_code?key={server.key}",
        {"code": "1/0", "language": "python"},
        {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"},
    )
    assert reply.headers["X-Trace-Id"] == trace
    box = server.create(metadata={"user": "ada"})
    box.execute("1", metadata=metadata, trace_id="cell-1")

    run, fusion, cell = server.audit()
    assert (run["trace_id"], run["metadata"], run["status"], run["sandbox"]) == (
        "run-1",
        metadata,
        "ok",
        None,
    )
    assert run["code_sha256"] == hashlib.sha256(b"print('private')").hexdigest()
    assert run["cpu_ms"] > 0 and run["memory_kib"] > 0 and run["time"].endswith("Z")
    assert (fusion["trace_id"], fusion["route"], fusion["status"]) == (trace, "/run_code", "error")
    assert (cell["sandbox"], cell["sandbox_metadata"], cell["metadata"]) == (
        box.id,
        {"user": "ada"},
        metadata,
    )
    logged = (server.folder / "audit").read_text() + server.stderr
    assert not any(secret in logged for secret in ("private", server.key, box.access["envdAccessToken"]))

    (server.folder / "audit").rename(server.folder / "rotated")
    server.process.send_signal(signal.SIGHUP)
    eventually((server.folder / "audit").exists)
    server.run("", trace_id="later")
    assert [line["trace_id"] for line in server.audit()] == ["later"]


def test_metrics(serve):
    server = serve()
    for code in ("", "", "1/0"):
        server.run(code)
    server.create().value("1")
    server.create().control("pause")
    server.call("GET", "/nothing")
    families = text_string_to_metric_families(server.call("GET", "/metrics").body.decode())
    samples = {
        (each.name, *each.labels.values()): each.value for family in families for each in family.samples
    }
    assert (
        samples.items()
        >= {
            ("mayfly_executions_total", "run", "ok"): 2,
            ("mayfly_executions_total", "run", "error"): 1,
            ("mayfly_executions_total", "cell", "ok"): 1,
            ("mayfly_execution_seconds_bucket", "run", "+Inf"): 3,
            ("mayfly_queue_seconds_count",): 3,
            ("mayfly_sandbox_seconds_count", "create"): 2,
            ("mayfly_sandboxes", "running"): 1,
            ("mayfly_sandboxes", "paused"): 1,
            ("mayfly_request_errors_total", "not_found"): 1,
            ("mayfly_calls_running",): 0,
        }.items()
    )
    assert samples["mayfly_cold_starts_total", "python"] >= 2
