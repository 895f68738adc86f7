"""Many sandboxes and many calls. MAYFLY_TEST_SANDBOXES and MAYFLY_TEST_CALLS make these larger."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serve.harness import Box, eventually

SANDBOXES = int(os.environ.get("MAYFLY_TEST_SANDBOXES", "30"))
CALLS = int(os.environ.get("MAYFLY_TEST_CALLS", "1000"))


def wakings(pids):
    """How often these processes' threads have been given a core."""
    paths = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    assert paths
    return sum(int(path.read_text().split()[2]) for path in paths)


def test_idle_sandboxes_are_never_woken(serve):
    server = serve("--max-sandboxes", SANDBOXES)
    boxes = [server.create(timeout=3600) for _ in range(SANDBOXES)]
    for number, box in enumerate(boxes):
        box.value(f"x = {number}")
    pids = server.children()
    assert len(pids) >= SANDBOXES

    def quiet():
        before = wakings(pids)
        time.sleep(2)
        return wakings(pids) == before

    eventually(quiet)
    assert [box.value("x") for box in boxes] == list(map(str, range(SANDBOXES)))


def mixed_call(server, keeper, number):
    kind = number % 100
    if kind == 0:
        box = server.create()
        box.value("x = 1")
        fork = Box(server, box.control("fork").json[0]["sandbox"])
        assert (fork.control("pause").status, fork.control("connect").status, fork.value("x")) == (
            204,
            201,
            "1",
        )
        assert box.kill().status == fork.kill().status == 204
    elif kind == 1:
        server.send("POST", "/v1/run", {"code": "import time; time.sleep(50)"}).close()
    elif kind == 2:
        call = {"name": "run_command", "arguments": {"command": "echo hi"}}
        reply = server.call(
            "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        )
        assert reply.json["result"]["content"][0]["text"] == "hi\n"
    elif kind < 10:
        assert server.call("POST", "/v1/run", b'{"code": 1}').status == 400
    elif kind < 15:
        reply = server.call("POST", "/v1/grade", {"samples": [{"code": "x = 1", "test": "assert x"}]})
        assert reply.json["summary"]["passed"] == 1
    elif kind < 25:
        assert keeper.call("POST", f"/files?path=f{kind}", b"x" * 1000).status == 200
    elif kind < 40:
        assert keeper.value(f"{number}") == str(number)
    elif kind < 60:
        assert (
            server.call("POST", "/run_code", {"code": "1/0", "language": "python"}).json["status"] == "Failed"
        )
    else:
        assert server.run(f"print({number})")["stdout"] == f"{number}\n"


def test_mixed_calls_leave_nothing_behind(serve):
    server = serve()
    keeper = server.create(timeout=3600)

    def unexplained():
        """Descriptors and children beyond those of the VMs that the pool counts."""
        vms = server.metric("pool_vms")
        return server.descriptors() - vms, len(server.children()) - vms

    def settled():
        eventually(
            lambda: server.metric("calls_running") == 0
            and server.metric('pool_vms{image="python",state="busy"}') == 1
        )
        return min(unexplained() for _ in range(10))

    before = settled()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: mixed_call(server, keeper, number), range(CALLS)))
    eventually(lambda: all(now <= then for now, then in zip(settled(), before, strict=True)))
    assert not [path for path in server.saved.iterdir() if path.is_file()]
