"""Files and commands, through E2B's own clients."""

import gzip
import io
import random
import time
from urllib.parse import urlsplit

import e2b
import pytest
from serve.harness import eventually


def test_write_and_read(sandbox):
    written = sandbox.files.write("a b/é+%.txt", "héllo")
    assert (written.name, written.path) == ("é+%.txt", "/home/user/a b/é+%.txt")
    assert sandbox.files.read("~/a b/é+%.txt") == "héllo"
    assert sandbox.run_code("open('a b/é+%.txt').read()").text == "héllo"
    sandbox.files.write(written.path, "")
    assert sandbox.files.read(written.path) == ""


@pytest.mark.parametrize("how", ["multipart", "stream", "gzip"])
def test_large_binary_files(sandbox, how):
    data = random.Random(1).randbytes(3 << 20) + b"\r\n--"
    sandbox.files.write("/tmp/big", io.BytesIO(data) if how == "stream" else data, gzip=how == "gzip")
    assert sandbox.files.read("/tmp/big", format="bytes") == data


def test_several_files_at_once(sandbox):
    names = ["/tmp/one", 'deep/er/"two"', "back\\slash;x"]
    written = sandbox.files.write_files([{"path": name, "data": name} for name in names])
    assert [sandbox.files.read(each.path) for each in written] == names
    assert [sandbox.files.read(name) for name in names] == names


def test_directories(sandbox):
    files = sandbox.files
    assert files.make_dir("top/inner") and not files.make_dir("top/inner")
    files.write("top/inner/file", "12345")
    sandbox.commands.run("ln -s inner top/link")
    assert [(each.name, each.type.value) for each in files.list("top")] == [
        ("inner", "dir"),
        ("link", "dir"),
    ]
    assert [each.name for each in files.list("top", depth=9)] == ["inner", "file", "link"]
    info = files.get_info("top/inner/file")
    assert (info.size, info.mode, info.permissions, info.owner) == (5, 0o644, "-rw-r--r--", "user")
    assert abs(info.modified_time.timestamp() - time.time()) < 600
    assert files.get_info("top/link").symlink_target == "/home/user/top/inner"
    assert files.rename("top/inner/file", "top/moved").path == "/home/user/top/moved"
    assert files.exists("top/moved") and not files.exists("top/inner/file")
    files.remove("top")
    assert not files.exists("top")


def test_file_errors_and_users(sandbox):
    with pytest.raises(e2b.FileNotFoundException):
        sandbox.files.read("missing")
    with pytest.raises(e2b.FileNotFoundException):
        sandbox.files.list("missing")
    with pytest.raises(e2b.InvalidArgumentException, match="is a directory"):
        sandbox.files.read("/tmp")
    sandbox.files.write("/etc/mine", "x", user="root")
    assert sandbox.files.get_info("/etc/mine").owner == "root"
    assert (
        sandbox.commands.run("id -un").stdout + sandbox.commands.run("id -un", user="root").stdout
        == "user\nroot\n"
    )


def test_files_count_against_memory(server, client):
    sandbox = client.create("base", memory_mb=32)
    with pytest.raises(e2b.NotEnoughSpaceException):
        sandbox.files.write("big", b"x" * (40 << 20))
    sandbox.files.remove("big")
    assert sandbox.run_code("1 + 1").text == "2"


def test_signed_urls(sandbox, server):
    def call(method, url, body=None):
        assert url.startswith(server.url)
        return server.call(method, f"/files?{urlsplit(url).query}", body, {"X-API-Key": None})

    assert call("POST", sandbox.upload_url("signed"), b"secret").status == 200
    url = sandbox.download_url("signed", use_signature_expiration=600)
    assert call("GET", url).body == b"secret"
    assert call("POST", url, b"other").status == 401
    assert call("GET", url.replace("path=signed", "path=other")).status == 401
    assert call("GET", sandbox.download_url("signed", use_signature_expiration=-5)).status == 401


def test_a_bad_upload_writes_nothing(server):
    box = server.create()
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="first"\r\n\r\ndata\r\n--b\r\ncut'
    reply = box.call("POST", "/files", part, {"Content-Type": "multipart/form-data; boundary=b"})
    assert reply.status == 400 and "ends inside" in reply.json["message"]
    reply = box.call("POST", "/files?path=first", gzip.compress(b"data")[:-3], {"Content-Encoding": "gzip"})
    assert reply.status == 400 and "gzip" in reply.json["message"]
    assert box.call("GET", "/files?path=first").status == 404


def test_commands(sandbox):
    pieces = []
    result = sandbox.commands.run(
        "pwd; echo oops >&2; python3 -c 'print(6*7)'", cwd="/tmp", on_stdout=pieces.append
    )
    assert (result.stdout, result.stderr, "".join(pieces)) == ("/tmp\n42\n", "oops\n", "/tmp\n42\n")
    with pytest.raises(e2b.CommandExitException) as caught:
        sandbox.commands.run("cat; echo partial; exit 3")
    assert (caught.value.exit_code, caught.value.stdout) == (3, "partial\n")
    with pytest.raises(e2b.InvalidArgumentException, match="/nowhere"):
        sandbox.commands.run("true", cwd="/nowhere")
    assert sandbox.commands.run("echo $0", shell=["sh", "-c"]).stdout == "sh\n"
    assert len(sandbox.commands.run("head -c 3000000 /dev/zero").stdout) == 3000000


def test_a_background_command_outlives_its_connection(sandbox):
    handle = sandbox.commands.run("tr a-z A-Z", background=True, stdin=True, timeout=0)
    handle.disconnect()
    assert [(each.pid, each.args[-1]) for each in sandbox.commands.list()] == [(handle.pid, "tr a-z A-Z")]
    again = sandbox.commands.connect(handle.pid)
    sandbox.commands.send_stdin(handle.pid, "one ")
    sandbox.commands.send_stdin(handle.pid, b"two three")
    sandbox.commands.close_stdin(handle.pid)
    assert again.wait().stdout == "ONE TWO THREE"
    assert sandbox.commands.list() == []
    with pytest.raises(e2b.NotFoundException):
        sandbox.commands.connect(handle.pid)


def test_streamed_input(server):
    commands = e2b.Sandbox.create().commands
    handle = commands.run("cat", background=True, stdin=True)
    commands.stream_input(handle.pid, ["one ", b"two"])
    handle.close_stdin()
    assert handle.wait().stdout == "one two"


def test_kill_and_timeout_of_commands(sandbox, server):
    handle = sandbox.commands.run("sleep 1000 | cat", background=True)
    assert handle.kill()
    with pytest.raises(e2b.CommandExitException):
        handle.wait()
    assert not sandbox.commands.kill(handle.pid)
    with pytest.raises(e2b.TimeoutException):
        sandbox.commands.run("sleep 1000", timeout=1)
    eventually(lambda: server.audit(sandbox=sandbox.sandbox_id, kind="command", status="timeout"))
    assert sandbox.commands.list() == []


def test_a_command_can_end_a_fork_bomb(sandbox):
    bomb = (
        "import os, signal\nchildren = []\nwhile child := os.fork(): children.append(child)\nsignal.pause()"
    )
    assert sandbox.run_code(bomb).error.name == "BlockingIOError"
    sandbox.commands.run("kill -9 " + sandbox.run_code("' '.join(map(str, children))").text)
    assert sandbox.run_code("{os.wait()[1] for _ in children}").text == "{9}"


def test_a_command_that_floods_is_killed(serve, client):
    serve("--max-output", 100000)
    sandbox = client.create("base")
    with pytest.raises(e2b.RateLimitException, match="100000 bytes of output"):
        sandbox.commands.run("yes")
    eventually(lambda: sandbox.commands.list() == [])


def test_what_is_not_supported_says_so(server):
    sandbox = e2b.Sandbox.create()
    for attempt in [
        lambda: sandbox.pause(mode="filesystem"),
        lambda: e2b.Sandbox.create(volume_mounts={"/mnt": "volume"}),
    ]:
        with pytest.raises(e2b.SandboxException, match="Mayfly does not support"):
            attempt()
    assert sandbox.is_running()
