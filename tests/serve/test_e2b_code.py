"""Cells and contexts, through E2B's own clients."""

import base64
from concurrent.futures import ThreadPoolExecutor

import e2b
import pytest
from serve.harness import eventually


def test_variables_output_and_the_last_value(sandbox):
    first = sandbox.run_code("import sys\nx = 20\nprint('a', 1)\nprint('b', file=sys.stderr)")
    assert ("".join(first.logs.stdout), "".join(first.logs.stderr), first.text) == ("a 1\n", "b\n", None)
    second = sandbox.run_code("x * 2 + 2")
    assert (second.text, second.execution_count, second.results[0].is_main_result) == ("42", 2, True)
    assert sandbox.run_code("'text'").text == "text"


def test_an_exception_keeps_the_variables(sandbox):
    error = sandbox.run_code("x = 1\nraise ValueError('no')").error
    assert (error.name, error.value) == ("ValueError", "no") and "line 2" in error.traceback
    assert sandbox.run_code("def (").error.name == "SyntaxError"
    assert sandbox.run_code("input()").error.name == "EOFError"
    assert sandbox.run_code("x").text == "1"


def test_output_comes_while_the_cell_runs(sandbox, server):
    # The cell ends only once the callback has seen its first line.
    def release(message):
        seen.append(message.line)
        headers = {"E2b-Sandbox-Id": identity, "X-Access-Token": token}
        assert server.call("POST", "/files?path=go", b"x", headers).status == 200

    seen, identity, token = [], sandbox.sandbox_id, sandbox._envd_access_token
    code = (
        "import os, time\nprint('waiting')\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('done')"
    )
    assert sandbox.run_code(code, on_stdout=release).error is None
    assert "".join(seen) == "waiting\ndone\n"


def test_any_text_survives_the_stream(sandbox):
    text = "é\u2028😀\n" * 40000
    assert "".join(sandbox.run_code("print('é\\u2028😀\\n' * 40000, end='')").logs.stdout) == text
    split = (
        "import os, time\nos.write(1, b'\\xf0\\x9f'); time.sleep(0.05); os.write(1, b'\\x98\\x80\\xff\\xc3');"
    )
    assert "".join(sandbox.run_code(split).logs.stdout) == "😀\ufffd\ufffd"


def test_rich_results(sandbox):
    result = sandbox.run_code(
        "class Rich:\n"
        "    def _repr_html_(self): return '<b>hi</b>'\n"
        "    def _repr_png_(self): return b'\\x89PNG'\n"
        "    def _repr_json_(self): return {'a': [1]}\n"
        "Rich()"
    ).results[0]
    assert (result.html, base64.b64decode(result.png), result.json) == ("<b>hi</b>", b"\x89PNG", {"a": [1]})


def test_environment(server, client):
    sandbox = client.create("base", envs={"A": "1", "B": "2"})
    both = "import os; os.environ['A'] + os.environ['B']"
    assert sandbox.run_code(both, envs={"B": "3"}).text == "13"
    assert sandbox.run_code(both).text == "12"
    assert sandbox.run_code(both, context=sandbox.create_code_context()).text == "12"
    assert sandbox.commands.run("echo $A$B", envs={"A": "4"}).stdout == "42\n"


def test_contexts(sandbox):
    context = sandbox.create_code_context(cwd="/tmp")
    sandbox.run_code("x = 'default'")
    assert sandbox.run_code("x", context=context).error.name == "NameError"
    assert sandbox.run_code("import os; x = 5; os.getcwd()", context=context).text == "/tmp"
    assert {(each.id, each.cwd) for each in sandbox.list_code_contexts()} == {
        ("default", "/home/user"),
        (context.id, "/tmp"),
    }
    sandbox.restart_code_context(context)
    assert sandbox.run_code("x", context=context).error.name == "NameError"
    sandbox.remove_code_context(context)
    with pytest.raises(e2b.NotFoundException):
        sandbox.run_code("1", context=context)
    with pytest.raises(e2b.SandboxException, match="not a directory"):
        sandbox.create_code_context(cwd="/nowhere")
    assert sandbox.run_code("x").text == "default"


def test_a_client_timeout_interrupts_and_keeps_state(sandbox, server):
    sandbox.run_code("n = 0")
    with pytest.raises(e2b.TimeoutException):
        sandbox.run_code("while True: n += 1", timeout=1)
    assert sandbox.run_code("n >= 0").text == "True"
    assert [line["status"] for line in server.audit(sandbox=sandbox.sandbox_id)] == ["ok", "cancelled", "ok"]


def test_cells_of_one_context_take_turns(sandbox):
    sandbox.run_code("import time; n = 0")
    with ThreadPoolExecutor(8) as threads:
        texts = threads.map(
            lambda _: sandbox.run_code("m = n; time.sleep(0.01); n = m + 1; n").text, range(16)
        )
    assert sorted(map(int, texts)) == list(range(1, 17))


def test_a_dead_interpreter_is_reported_and_replaced(sandbox):
    sandbox.files.write("kept", "yes")
    error = sandbox.run_code("x = 1; import os; os._exit(3)").error
    assert error.name == "InterpreterExited" and "status 3" in error.value
    assert sandbox.run_code("'x' in dir(), open('kept').read()").text == "(False, 'yes')"


def test_limits_of_a_cell(server):
    box = server.create(mayfly={"max_output": 1000, "memory_mib": 64})
    box.value("x = 1; import time")
    for code, fields, status, words in [
        ("while True: pass", {"timeout": 0.2, "wall_timeout": 100}, "timeout", "0.2 s of CPU"),
        ("time.sleep(100)", {"wall_timeout": 0.2}, "timeout", "0.2 s of wall"),
        ("while True: print('x' * 99)", {}, "output_limit", "1000 bytes"),
    ]:
        lines = box.execute(code, **fields)
        assert lines["end_of_execution"]["status"] == status and words in lines["error"]["value"]
        assert box.value("x") == "1"
    lines = box.execute("hoard = [bytearray(b'x' * 2**20) for _ in range(200)]")
    assert (lines["end_of_execution"]["status"], lines["error"]["name"]) == ("memory_limit", "MemoryError")
    assert box.value("1 + 1") == "2"


def test_a_cell_that_will_not_stop_loses_its_interpreter(server):
    box = server.create()
    box.value("import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); x = 1")
    error = box.execute("time.sleep(1000)", wall_timeout=0.1)["error"]
    assert error["name"] == "TimeoutError" and error["value"].endswith("variables are lost")
    assert box.value("'x' in dir()") == "False"


def test_contexts_run_side_by_side_and_a_kill_ends_their_streams(server):
    box = server.create()
    connection, response = box.begin("print(1); import time; time.sleep(1000)")
    context = box.call("POST", "/contexts", {}).json["id"]
    assert box.execute("6 * 7", context_id=context)["result"]["text"] == "42"
    assert box.kill().status == 204
    assert b'"name":"SandboxStopped","value":"the sandbox was killed"' in response.read()
    connection.close()
    eventually(lambda: server.audit(sandbox=box.id, status="cancelled"))


def test_ipythons_display_gives_a_rich_result(serve, data_image):
    box = serve().create(templateID="data")
    lines = box.execute("from IPython.display import HTML, display\ndisplay(HTML('<b>a</b>'))")
    assert lines["result"]["html"] == "<b>a</b>"


def test_analyse_a_csv_across_a_restart(serve, client, data_image):
    server = serve()
    sandbox = client.create()
    sandbox.files.write(
        "sales.csv", "month,sales\n" + "".join(f"{month},{month**2}\n" for month in range(1, 13))
    )
    sandbox.run_code("import pandas as pd, matplotlib.pyplot as plt\ntable = pd.read_csv('sales.csv')")
    assert sandbox.run_code("total = int(table.sales.sum()); total").text == "650"
    assert "<table" in sandbox.run_code("table.describe()").results[0].html
    chart = sandbox.run_code("table.plot(x='month', y='sales'); plt.show()").results[0]
    assert base64.b64decode(chart.png).startswith(b"\x89PNG")

    sandbox.pause()
    assert server.stop() == 0
    server.start()
    again = client.connect(sandbox.sandbox_id)
    assert again.run_code("total, len(table)").text == "(650, 12)"
    assert again.run_code("table.plot(x='month', y='sales'); plt.show()").results[0].png == chart.png
