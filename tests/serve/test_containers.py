"""A container's memory limit, shown to the server by made-up cgroup files in a mount namespace of its own."""

import contextlib
import json
import os

import pytest
from serve.harness import eventually

MIB = 1 << 20

# The server's line of /proc/self/cgroup; the folder with the limit; its files; the prefix in memory.stat.
LAYOUTS = {
    "own group": ("0::/pod/server", "pod/server", "memory.max", "memory.current", ""),
    "parent group": ("0::/pod/server", "pod", "memory.max", "memory.current", ""),
    "namespace": ("0::/", ".", "memory.max", "memory.current", ""),
    "version 1": (
        "4:memory:/docker/1\n0::/",
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_",
    ),
}


@pytest.fixture(params=LAYOUTS)
def contained(request, serve_with_mounts, tmp_path):
    """A server whose limit is 1 GiB, and use(all_mib, cached_mib), which says how much of that is in use."""
    listing, folder, limit_file, usage_file, prefix = LAYOUTS[request.param]
    groups = tmp_path / "groups"
    for each in ("pod/server", "memory"):
        (groups / each).mkdir(parents=True)
    (groups / "pod/server/memory.max").write_text("max\n")
    (groups / folder / limit_file).write_text(f"{1024 * MIB}\n")
    (tmp_path / "listing").write_text(listing + "\n")

    def replace(name, text):
        (tmp_path / "next").write_text(text)
        os.replace(tmp_path / "next", groups / folder / name)

    def use(all_mib, cached_mib):
        half = cached_mib * MIB // 2
        replace("memory.stat", f"anon 1\n{prefix}inactive_file {half}\n{prefix}active_file {half}\n")
        replace(usage_file, f"{all_mib * MIB}\n")

    use(1000, 0)
    mounts = 'mount --bind "$0/groups" /sys/fs/cgroup && mount --bind "$0/listing" /proc/$$/cgroup'
    return serve_with_mounts(mounts, tmp_path), use


def test_work_waits_for_room_in_the_container(contained):
    server, use = contained
    refusal = server.call("POST", "/sandboxes", {"templateID": "base"})
    assert "too little memory" in refusal.json["message"]

    with contextlib.closing(server.send("POST", "/v1/run", {"code": "import time; time.sleep(50)"})):
        eventually(lambda: server.metric("calls_running") == 1)
        with contextlib.closing(server.send("POST", "/v1/run", {"code": "print('room')"})) as waiting:
            eventually(lambda: server.metric("calls_queued") == 1)
            use(1000, 600)
            assert json.load(waiting.getresponse())["stdout"] == "room\n"
        assert server.metric("calls_running") == 1
    assert server.create().value("6 * 7") == "42"


@pytest.mark.parametrize("contained", ["namespace"], indirect=True)
def test_a_batch_waits_for_room_for_a_starting_point_too(contained):
    server, use = contained
    use(1024 - 300, 0)
    batch = {"samples": [{"code": "print(1)", "tests": [{"input": "", "output": "1"}]}], "memory_mib": 256}
    with contextlib.closing(server.send("POST", "/v1/run", {"code": "import time; time.sleep(50)"})):
        eventually(lambda: server.metric("calls_running") == 1)
        assert server.run("print('room')", memory_mib=256)["stdout"] == "room\n"
        with contextlib.closing(server.send("POST", "/v1/grade", batch)) as waiting:
            eventually(lambda: server.metric("calls_queued") == 1)
            use(1024 - 400, 0)
            assert json.load(waiting.getresponse())["results"][0]["verdict"] == "passed"
