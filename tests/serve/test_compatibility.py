"""What this release stores, later ones must open.

`records/` holds records exactly as each version first wrote them; never change those files. A saved VM is
megabytes of third-party programs, and tied to a kind of CPU, so none is committed: tests/upgrade makes them
with earlier builds.
"""

import shutil
import subprocess
from pathlib import Path

from serve.harness import Box

RECORDS = Path(__file__).parent / "records"


def test_records_of_version_1(serve):
    server = serve()
    # The record gets a VM to go with it: the same processes, started in the same order.
    donor = server.create()
    donor.value("x = 'kept'")
    context = donor.call("POST", "/contexts", {"cwd": "/tmp"}).json["id"]
    donor.execute("y = 'also'", context_id=context)
    donor.control("pause")
    server.stop()
    (vm,) = server.saved.glob("*.vm")
    for record in (RECORDS / "1").iterdir():
        shutil.copy(record, server.saved)
        save = record.read_text().partition('"save_id":"')[2][:32]
        (server.saved / f"{record.stem}.{save}.vm").hardlink_to(vm)
    server.start()

    (detail,) = server.call("GET", "/v2/sandboxes?metadata=owner%3Dada").json
    assert (detail["state"], detail["memoryMB"], detail["startedAt"][:10]) == ("paused", 512, "2026-12-25")
    assert (detail["lifecycle"], detail["network"]) == (
        {"autoResume": True, "onTimeout": "pause"},
        {"denyOut": ["10.0.0.0/8"]},
    )
    box = Box(
        server, {"sandboxID": detail["sandboxID"], "envdAccessToken": "ea8a540a96899b505cabfe8758e405b2"}
    )
    assert box.value("x") == "kept"
    _, second = box.call("GET", "/contexts").json
    lines = box.execute("y", context_id=second["id"])
    assert (second["cwd"], lines["result"]["text"], lines["number_of_executions"]["execution_count"]) == (
        "/tmp",
        "also",
        2,
    )
    third = box.call("POST", "/contexts", {}).json["id"]
    assert box.execute("import os; os.environ['GREETING']", context_id=third)["result"]["text"] == "héllo"
    assert server.create(templateID="first").value("x") == "kept"


def test_a_record_of_a_later_version_is_refused_and_kept(serve):
    server = serve()
    box = server.create()
    box.control("pause")
    server.stop()
    (record,) = server.saved.glob("*.record")
    original = record.read_bytes()
    record.write_bytes(original.replace(b"mayfly-sandbox ", b"mayfly-sandbox 9"))
    server.start()
    assert "use a newer release" in box.control("connect").json["message"]
    server.stop()
    record.write_bytes(original)
    server.start()
    assert box.control("connect").status == 201


def test_a_sandbox_resumes_after_its_kernel_image_and_template_are_replaced(serve, command, tmp_path):
    built, prefix, home = Path(command).parents[1], tmp_path / "prefix", tmp_path / "home"
    for folder in ("bin", "libexec", "share"):
        shutil.copytree(built / folder, prefix / folder, ignore=shutil.ignore_patterns("data*"))
    server = serve(command=prefix / "bin/mayfly", environment={"MAYFLY_HOME": str(home)})
    box = server.create()
    box.value("x = 'from before'")
    assert server.stop() == 0

    def replace(path):
        """Give the file other contents that work the same, and return their hash."""
        contents = path.read_bytes() + bytes(4096)
        path.unlink()
        path.write_bytes(contents)
        return subprocess.check_output(["xxhsum", "-H2", path], text=True, stderr=subprocess.DEVNULL).split()[
            0
        ]

    share = prefix / "share/mayfly"
    image = share / "images/python.image"
    replace(share / "kernel.bin")
    for layer in ("base", "runner"):
        digest = share / f"layers/{layer}.erofs.xxh"
        old, new = digest.read_text().strip(), replace(digest.with_suffix(""))
        digest.write_text(f"{new}\n")
        image.write_text(image.read_text().replace(old, new))
    old_templates = {path.name for path in home.glob("cache/templates/*")}
    shutil.rmtree(home)

    server.start()
    assert old_templates and old_templates.isdisjoint(path.name for path in home.glob("cache/templates/*"))
    assert server.run("print('new')")["stdout"] == "new\n"
    assert box.value("import wave, subprocess; x + subprocess.getoutput('echo !')") == "from before!"
    assert box.control("pause").status == 204
    server.stop()
    server.start()
    assert box.control("connect").status == 201 and box.value("x") == "from before"
