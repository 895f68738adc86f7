"""mayfly.Sandbox within one process, and its asyncio twin."""

import asyncio

import mayfly
import mayfly.aio
import pytest
from processes import eventually


@pytest.fixture
def box():
    sandbox = mayfly.Sandbox(env={"WHO": "me"})
    yield sandbox
    sandbox.kill()


def test_cells_keep_variables_through_errors_and_timeouts(box):
    assert box.run_code("x = 41; print('set')").stdout == "set\n"
    failed = box.run_code("1 / 0")
    assert (failed.status, failed.exit_code, failed.error.name) == ("error", 1, "ZeroDivisionError")
    assert box.run_code("while True: pass", timeout=0.1).status == "timeout"
    result = box.run_code("x + 1")
    assert (result.text, result.results, result.execution_count) == ("42", [{"text/plain": "42"}], 4)
    assert [box.run_code(code).text for code in ("40", '"40"')] == ["40", "'40'"]


def test_files(box):
    path = "a b/c&d=é+.bin"
    box.write_file(path, bytes(range(256)))
    assert box.run_code(f"len(open({path!r}, 'rb').read())").text == "256"
    assert box.read_file(path) == bytes(range(256))
    assert box.list_files("a b") == [
        mayfly.FileInfo(name="c&d=é+.bin", path=f"/home/user/{path}", type="file", size=256)
    ]
    with pytest.raises(FileNotFoundError, match="missing"):
        box.read_file("missing")
    with pytest.raises(OSError, match="(?i)directory|folder"):
        box.write_file("a b", "")
    with pytest.raises(OSError, match="(?i)permission"):
        box.write_file("/etc/passwd", "")
    box.run_code("import os; os.symlink('/tmp', 'link')")
    assert [each.type for each in box.list_files() if each.name == "link"] == ["symlink"]


def test_a_cell_of_bash(box):
    box.run_code("n=20", language="bash")
    assert box.run_code("echo $((n + 1))", language="bash").stdout == "21\n"
    with pytest.raises(ValueError, match="cobol"):
        box.run_code("", language="cobol")


def test_commands(box):
    done = box.run_command("echo $WHO $X $PWD; echo oh >&2; exit 3", cwd="/tmp", env={"X": "x"})
    assert done == mayfly.CommandResult(status="error", exit_code=3, stdout="me x /tmp\n", stderr="oh\n")
    assert box.run_command("cat").status == "ok"
    assert box.run_command("sleep 99", wall_timeout=0.2).status == "timeout"
    with pytest.raises(ValueError, match="nowhere"):
        box.run_command("true", cwd="/nowhere")
    with mayfly.Sandbox(max_output=100) as small:
        assert small.run_command("yes").status == "output_limit"


def test_a_fork_starts_equal_and_goes_its_own_way(box):
    box.run_code("items = [1]")
    with box.fork() as copy:
        copy.run_code("items.append(2)")
        assert (box.run_code("items").text, copy.run_code("items").text) == ("[1]", "[1, 2]")
    for call in (lambda: copy.run_code("1"), lambda: copy.run_command("true"), copy.list_files, copy.pause):
        with pytest.raises(mayfly.SandboxGoneError):
            call()


def test_a_paused_sandbox_outlives_its_block_and_its_server():
    with mayfly.Sandbox(metadata={"owner": "ann"}) as box:
        box.run_code("x = 1")
        box.pause()
    mayfly.Server().close()
    [info] = mayfly.Sandbox.list()
    assert (info.id, info.name, info.paused, info.metadata) == (box.id, None, True, {"owner": "ann"})
    assert box.run_code("x").text == "1"
    mayfly.Sandbox.connect(box.id).kill()
    with pytest.raises(mayfly.SandboxGoneError):
        mayfly.Sandbox.connect(box.id)


def test_a_name_finds_the_sandbox_and_not_its_fork():
    with mayfly.Sandbox(name="ånn\n/1") as box, box.fork():
        assert [info.name for info in mayfly.Sandbox.list()] == ["ånn\n/1", None]
        box.run_code("x = 1")
    again = mayfly.Sandbox(name="ånn\n/1")
    assert (again.id, again.rolled_back, again.run_code("x").text) == (box.id, False, "1")
    again.kill()


def test_a_sandbox_can_only_narrow_the_servers_allowlist():
    server = mayfly.Server(flags=["--allow", "ours.invalid"])
    mayfly.Sandbox(allow=["ours.invalid"], server=server).kill()
    with pytest.raises(ValueError, match="other.invalid"):
        mayfly.Sandbox(allow=["other.invalid"], server=server)
    server.close()


def test_a_lease_outlasts_a_long_cell_and_pauses_an_idle_sandbox(monkeypatch):
    monkeypatch.setattr("mayfly._sandbox._LEASE_S", 1)
    with mayfly.Sandbox() as busy, mayfly.Sandbox() as idle:
        assert busy.run_code("import time; time.sleep(2)", wall_timeout=99).status == "ok"
        eventually(lambda: [info.paused for info in mayfly.Sandbox.list()] == [False, True])
        assert idle.run_code("1 + 1", wall_timeout=99).text == "2"


def test_asyncio_calls_overlap_and_can_be_cancelled():
    async def main():
        results = await asyncio.gather(*(mayfly.aio.run(f"print({number})") for number in range(50)))
        assert [int(result.stdout) for result in results] == list(range(50))
        assert (await mayfly.aio.grade([{"code": "x = 1", "test": "assert x"}]))[0]["passed"]
        with pytest.raises(ValueError, match="timeout"):
            await mayfly.aio.run("", timeout=-1)

        async with await mayfly.aio.Sandbox.create() as box:
            code = "x = 1; open('started', 'w').close(); import time; time.sleep(9999)"
            cell = asyncio.create_task(box.run_code(code, wall_timeout=9999))
            while not await box.list_files():
                await asyncio.sleep(0.01)
            cell.cancel()
            with pytest.raises(asyncio.CancelledError):
                await cell
            assert (await box.run_code("x")).text == "1"
            async with await box.fork() as copy:
                assert (await copy.run_command("ls")).stdout == "started\n"
        assert await mayfly.aio.Sandbox.list() == []

    asyncio.run(main())
