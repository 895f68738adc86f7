"""Sandboxes that keep their files on disk, through pauses, forks, restarts and a full host."""

import os
import random
from pathlib import Path

from serve.harness import Box, eventually

CONTENT = random.Random(1).randbytes(48 << 20)
FILL = """
import os
def fill(name):
    with open(name, "wb", buffering=0) as file:
        try:
            while True: file.write(bytes(1 << 20))
        except OSError as error:
            return error.strerror, round(file.tell() / 2**20)
"""


def create(server):
    box = server.create(mayfly={"disk_mib": 100, "memory_mib": 32})
    box.value(FILL)
    assert box.call("POST", "/files?path=large", CONTENT).status == 200
    return box


def read(box, path):
    return box.call("GET", f"/files?path={path}").body


def test_files_survive_a_pause_a_restart_and_a_fork(serve):
    server = serve()
    box = create(server)
    assert box.control("pause").status == 204
    assert server.stop() == 0
    server.start()
    assert box.control("connect").status == 201
    [fork] = (Box(server, each["sandbox"]) for each in box.control("fork").json)

    fork.value("os.pwrite(os.open('large', os.O_WRONLY), b'fork', 0)")
    assert (read(box, "large"), read(fork, "large")) == (CONTENT, b"fork" + CONTENT[4:])
    assert fork.value("fill('rest')") == box.value("fill('rest')") == "('No space left on device', 52)"


def test_an_upload_that_passes_the_quota_changes_nothing(server):
    box = create(server)
    reply = box.call("POST", "/files?path=large", CONTENT * 2 + CONTENT[: 8 << 20])
    assert reply.status == 507, reply.body
    assert read(box, "large") == CONTENT


def test_a_sandbox_stays_paused_while_the_host_has_no_room_for_its_files(serve_with_mounts):
    disks = Path(os.environ["MAYFLY_HOME"]) / "cache/disks"
    disks.mkdir(parents=True, exist_ok=True)
    server = serve_with_mounts('mount -t tmpfs -o size=80m tmpfs "$0"', disks)
    inside = Path(f"/proc/{server.process.pid}/root{disks}")
    box = create(server)
    assert box.control("pause").status == 204
    eventually(lambda: os.statvfs(inside).f_bfree == os.statvfs(inside).f_blocks)

    (inside / "filler").write_bytes(bytes(60 << 20))
    reply = box.control("connect")
    assert reply.status == 503 and "No space left" in reply.json["message"], reply.body
    (inside / "filler").unlink()
    assert box.control("connect").status == 201
    assert read(box, "large") == CONTENT


def test_metrics_give_the_disks_use(serve):
    server = serve()
    sample = server.call("GET", f"/sandboxes/{create(server).id}/metrics").json[-1]
    assert sample["diskTotal"] == 100 << 20
    assert len(CONTENT) <= sample["diskUsed"] < len(CONTENT) + (1 << 20)
    assert sample["memUsed"] < sample["memTotal"] == 32 << 20
