"""Commands and files in a sandbox that a release paused, and that therefore has that release's kernel."""

import base64

import pytest
from serve.harness import Server
from serve.streams import Screen, rpc, start, stream
from upgrade.conftest import RELEASES


def run_as(box, user, line):
    headers = {"Authorization": "Basic " + base64.b64encode(f"{user}:".encode()).decode()}
    return stream(box, "process.Process/Start", {"process": {"cmd": "sh", "args": ["-c", line]}}, headers)


@pytest.mark.parametrize("installation", RELEASES, indirect=True)
def test_what_worked_still_does_and_what_is_new_says_why_not(installation, tmp_path):
    server = Server(installation.command, tmp_path / "server", environment=installation.environment)
    try:
        box = server.create()
        Screen(box, start(box, "cat", tag="kept"))
        box.value("import os; open('note', 'w').write('old'); os.symlink('note', 'link')")
        assert server.stop() == 0
        installation.upgrade()
        server.start()

        Screen.attach(box, {"tag": "kept"}).act("SendInput", input={"stdin": "aGk="}).expect("hi")
        for user, expected in (("user", "1000 /home/user"), ("root", "0 /root")):
            Screen(box, run_as(box, user, "echo $(id -u) $PWD")).expect(expected)
            assert box.call("POST", f"/files?path=/tmp/{user}&username={user}", b"new").status == 200
            assert rpc(box, "filesystem.Filesystem/Stat", path=f"/tmp/{user}").json["entry"]["owner"] == user
        entries = rpc(box, "filesystem.Filesystem/ListDir", path="").json["entries"]
        assert [(each["name"], each.get("symlinkTarget")) for each in entries] == [
            ("link", "note"),
            ("note", None),
        ]
        assert box.control("metrics", method="GET").json[-1]["memTotal"] == 512 << 20

        for feature, error in {
            "terminals": next(start(box, "/bin/sh", pty={}))["error"],
            "other users": next(run_as(box, "nobody", "id"))["error"],
            "watching": rpc(box, "filesystem.Filesystem/CreateWatcher", path="").json,
            "metadata": box.call("POST", "/files?path=note", b"new", {"X-Metadata-A": "b"}).json,
        }.items():
            assert f"the kernel of an earlier release, which has no {feature}" in error["message"]
        assert box.call("GET", "/files?path=note").body == b"old"
    finally:
        server.close()
