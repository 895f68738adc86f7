"""A sandbox's metrics over time."""

import datetime
import time

import e2b
from serve.harness import eventually

MIB = 1 << 20


def metrics(box, query=""):
    return box.control(f"metrics{query}", method="GET")


def test_the_past_is_kept_and_can_be_chosen(serve):
    server = serve()
    box, idle = server.create(), server.create()
    box.value("import os; kept = b'x' * (100 << 20); open('file', 'wb').write(bytes(kept[: 20 << 20]))")
    box.value("import time\nend = time.process_time() + 0.5\nwhile time.process_time() < end: pass")
    done = int(time.time())
    [busy, *_] = eventually(lambda: metrics(box, f"?start={done + 1}").json[:-1])
    box.value("del kept; os.remove('file')")

    points = metrics(box).json
    assert busy in points and [each["timestamp"] for each in points] == sorted(
        {e["timestamp"] for e in points}
    )
    assert 115 * MIB < busy["memUsed"] < 160 * MIB and 20 * MIB <= busy["diskUsed"] < 21 * MIB
    assert max(each["cpuUsedPct"] for each in points[:-1]) > 2
    assert points[-1]["memUsed"] < 40 * MIB and points[-1]["diskUsed"] < MIB
    assert all(each["cpuUsedPct"] < 2 and each["memUsed"] < 5 * MIB for each in metrics(idle).json)

    assert box.control("pause").status == 204
    when = datetime.datetime.fromtimestamp(busy["timestampUnix"])
    [chosen] = e2b.Sandbox.get_metrics(box.id, start=when, end=when)
    assert (chosen.mem_used, chosen.mem_total) == (busy["memUsed"], 512 * MIB)
    assert box.info().json["state"] == "paused"
    assert metrics(box, "?start=5&end=10").json == []
    assert [metrics(box, query).status for query in ("?start=x", "?end=-1", "?start=2&end=1")] == [400] * 3


def test_looking_does_not_keep_a_sandbox_awake(serve):
    box = serve("--idle-pause", 0.3).create()
    eventually(lambda: metrics(box).status == 200 and box.info().json["state"] == "paused")
