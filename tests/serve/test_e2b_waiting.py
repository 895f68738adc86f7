"""How long a cell of E2B's clients may take, and what they hear meanwhile."""

import json
import threading

import e2b
import pytest
from e2b_code_interpreter import Sandbox

SLEEP = "import time; time.sleep(100)"


@pytest.mark.parametrize(
    ("flags", "own", "words"),
    [
        (["--timeout=0.1"], {}, "1.2 s of wall"),
        (["--wall-timeout=0.2"], {}, "0.2 s of wall"),
        ([], {"wall_timeout": 0.3}, "0.3 s of wall"),
        (["--max-timeout=0.1"], {}, "1.2 s of wall"),
    ],
)
def test_a_limit_that_somebody_chose_holds(serve, flags, own, words):
    box = serve(*flags).create(mayfly=own)
    assert words in Sandbox.connect(box.id).run_code(SLEEP, timeout=50).error.value


def test_otherwise_a_cell_outlasts_a_jobs_limit(serve):
    """The sandbox is made while --max-timeout holds the usual limit down, which spares the test a minute."""
    first = serve("--max-timeout=0.1")
    box = first.create()
    assert first.stop() == 0
    first.flags = [flag for flag in first.flags if flag != "--max-timeout=0.1"]
    first.start()
    busy = "import time\nend = time.process_time() + 0.5\nwhile time.process_time() < end: pass"
    assert Sandbox.connect(box.id).run_code(busy).error is None
    assert box.execute(busy)["error"]["name"] == "TimeoutError"
    older_client = {"User-Agent": "node", "Host": f"49999-{box.id}.{box.access['domain']}"}
    for headers, is_stopped in [({"User-Agent": "Mozilla/5.0"}, True), (older_client, False)]:
        reply = first.call("POST", "/execute", {"code": busy}, box.headers | headers)
        assert (reply.status, b"TimeoutError" in reply.body) == (200, is_stopped)


def test_a_silent_cell_sends_keep_alives_but_not_to_python(server):
    def begin(agent):
        box = server.create()
        headers = box.headers | {"User-Agent": agent}
        return server.send("POST", "/execute", {"code": "import time; time.sleep(5.5)"}, headers)

    connections = [begin("node"), begin("python-httpx/0.28.1")]
    kinds = [[json.loads(line)["type"] for line in each.getresponse()] for each in connections]
    assert ["keepalive" in each for each in kinds] == [True, False]
    assert [each[-1] for each in kinds] == ["end_of_execution"] * 2


def test_the_client_learns_that_its_sandbox_was_killed(server):
    sandbox = Sandbox.create("base")
    with pytest.raises(e2b.TimeoutException, match="was killed"):
        sandbox.run_code(
            f"print(1); {SLEEP}", on_stdout=lambda _: threading.Thread(target=sandbox.kill).start()
        )
