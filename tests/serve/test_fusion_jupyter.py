"""SandboxFusion's /run_jupyter and the routes that are refused, through its own client."""

import asyncio

import pytest
import sandbox_fusion
from sandbox_fusion import GetPromptsRequest, RunJupyterRequest
from serve.harness import Server, eventually


@pytest.fixture(scope="module")
def keyless(command, tmp_path_factory):
    started = Server(command, tmp_path_factory.mktemp("keyless"), key=None)
    yield started
    started.close()


@pytest.fixture
def jupyter(keyless):
    def run(*cells, **fields):
        return sandbox_fusion.run_jupyter(
            RunJupyterRequest(cells=cells, **fields), keyless.url, max_attempts=1
        )

    yield run
    assert keyless.metric('sandboxes{state="running"}') == 0


def test_cells_share_variables_and_go_on_after_an_exception(jupyter, keyless):
    reply = jupyter(
        "text = open('in/put').read()",
        "import sys; print('warned', file=sys.stderr); text",
        "1 / 0",
        "print(text); _ = open('out', 'w').write(text * 2)",
        files={"in/put": "aGk="},
        fetch_files=["absent", "in", "out"],
    )
    assert (reply.status.value, reply.driver.return_code, reply.files) == ("Success", 0, {"out": "aGloaQ=="})
    assert (reply.cells[1].stderr, reply.cells[1].display) == ("warned\n", [{"text/plain": "'hi'"}])
    assert [[error["ename"] for error in cell.error] for cell in reply.cells] == [
        [],
        [],
        ["ZeroDivisionError"],
        [],
    ]
    assert reply.cells[3].stdout == "hi\n"
    later = sandbox_fusion.run_jupyter_async(RunJupyterRequest(cells=["text"]), keyless.url, max_attempts=1)
    assert asyncio.run(later).cells[0].error[0]["ename"] == "NameError"


def test_a_plot(jupyter, data_image):
    reply = jupyter("import matplotlib.pyplot as plt", "plt.plot([1, 2]); plt.show()")
    assert "image/png" in reply.cells[1].display[0]


@pytest.mark.parametrize(
    ("cells", "fields", "driver"),
    [
        (["while True: pass"], {"cell_timeout": 0.3}, "TimeLimitExceeded"),
        (["import time; time.sleep(0.6)", "time.sleep(0.6)"], {"total_timeout": 1}, "TimeLimitExceeded"),
        (["import os; os._exit(0)"], {}, "Finished"),
    ],
)
def test_a_limit_or_an_exit_fails_the_call(jupyter, cells, fields, driver):
    reply = jupyter(*cells, "print('never')", **fields)
    assert (reply.status.value, reply.driver.status.value) == ("Failed", driver) and reply.message
    assert "never\n" not in [cell.stdout for cell in reply.cells]


def test_bad_requests_and_a_client_that_leaves(keyless):
    for body in {}, {"cells": [1]}, {"cells": [], "kernel": "ir"}, {"cells": [], "total_timeout": 10**6}:
        assert keyless.call("POST", "/run_jupyter", body).status == 400
    connection = keyless.send(
        "POST", "/run_jupyter", {"cells": ["import time; time.sleep(500)"], "total_timeout": 600}
    )
    eventually(lambda: keyless.metric('sandboxes{state="running"}') == 1)
    connection.close()
    eventually(lambda: keyless.metric('sandboxes{state="running"}') == 0)


def test_data_sets_are_refused_by_name(keyless):
    with pytest.raises(Exception, match="501.*does not serve SandboxFusion's data sets"):
        sandbox_fusion.get_prompts(GetPromptsRequest(dataset="mbpp", config={}), keyless.url)
