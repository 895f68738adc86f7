"""The local servers across exits, kills, forks and several processes at once."""

import os
import signal
import stat

import mayfly
import pytest
from processes import descendants, eventually, is_alive, live_children

USE_BOTH_SERVERS = """
    mayfly.run("")
    box = mayfly.Sandbox(name=NAME)
    box.run_code("x = 7")
    print("ready")
    sys.stdin.read()
"""


def start_and_use(python, name):
    process = python(USE_BOTH_SERVERS.replace("NAME", repr(name)))
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.fixture(autouse=True)
def no_sandboxes():
    yield
    for info in mayfly.Sandbox.list():
        mayfly.Sandbox.connect(info.id).kill()
    mayfly.Server().close()


def test_nothing_is_left_when_python_exits(python):
    process = start_and_use(python, None)
    started = descendants(process.pid)
    assert len(live_children(process.pid)) == 2
    process.communicate()
    assert process.returncode == 0
    eventually(lambda: not any(map(is_alive, started)))  # a server lets go of its lock as it exits
    assert mayfly.Sandbox.list() == []


def test_a_killed_python_leaves_no_process_and_loses_no_state(python):
    process = start_and_use(python, "kept")
    started = descendants(process.pid)
    process.kill()
    process.wait()
    box = mayfly.Sandbox(name="kept")  # at once, while the old server may still be saving it
    assert (box.run_code("x").text, box.rolled_back) == ("7", False)
    eventually(lambda: not any(map(is_alive, started)))


def test_processes_share_sandboxes_and_the_last_one_ends_the_server(python, home):
    first = start_and_use(python, "shared")
    started = descendants(first.pid)
    box = mayfly.Sandbox(name="shared")
    first.communicate()
    assert box.run_code("x").text == "7"
    assert any(map(is_alive, started))
    assert stat.S_IMODE((home / "python/default/server.json").stat().st_mode) == 0o600
    mayfly.Server().close()
    eventually(lambda: not any(map(is_alive, started)))


def test_processes_that_come_and_go_at_once_lose_no_update(python):
    code = """
        for _ in range(5):
            result = mayfly.Sandbox(name="counter").run_code("count = globals().get('count', 0) + 1")
            assert result.status == "ok", result
            mayfly.Server().close()
    """
    assert [process.wait() for process in [python(code) for _ in range(5)]] == [0] * 5
    assert mayfly.Sandbox(name="counter").run_code("count").text == "25"


def test_a_folder_is_not_shared_under_other_flags(tmp_path):
    server = mayfly.Server(state=tmp_path)
    with mayfly.Sandbox(server=server), pytest.raises(mayfly.Error, match="same flags"):
        mayfly.Sandbox(server=mayfly.Server(state=tmp_path, flags=["--timeout", "1"]))
    server.close()


def test_a_dead_server_is_replaced_and_a_rollback_is_told():
    others = set(live_children(os.getpid()))
    mayfly.run("")
    box = mayfly.Sandbox()
    box.run_code("x = 1")
    box.pause()
    box.run_code("x = 2")
    for server in set(live_children(os.getpid())) - others:
        os.kill(server, signal.SIGKILL)
        os.waitid(os.P_PID, server, os.WEXITED | os.WNOWAIT)

    assert mayfly.run("print(1)").stdout == "1\n"
    with pytest.raises(mayfly.SandboxGoneError, match="last pause"):
        box.run_code("x")
    box = mayfly.Sandbox.connect(box.id)
    assert (box.rolled_back, box.run_code("x").text) == (True, "1")


def test_forks_amid_busy_threads_work_and_spare_the_parents_sandbox(python):
    process = python("""
        import concurrent.futures, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        box = mayfly.Sandbox()
        box.run_code("seen = []")
        threads = concurrent.futures.ThreadPoolExecutor(4)
        outputs = threads.map(lambda number: int(mayfly.run(f"print({number})").stdout), range(300))
        for number in range(4):
            if not (pid := os.fork()):
                assert mayfly.run(f"print({number})").stdout == f"{number}\\n"
                box.run_code(f"seen.append({number})")
                sys.exit()
            assert os.waitpid(pid, 0)[1] == 0
        assert list(outputs) == list(range(300))
        print(box.run_code("seen").text)
    """)
    assert process.communicate()[0] == "[0, 1, 2, 3]\n"


def test_a_child_does_not_keep_its_parents_servers_alive(python):
    process = python("""
        mayfly.run("")
        mayfly.Sandbox()
        print("ready")
        input()
        if not os.fork():
            sys.stdin.read()
        os._exit(0)
    """)
    assert process.stdout.readline() == "ready\n"
    started = descendants(process.pid)
    print(file=process.stdin, flush=True)
    eventually(lambda: not any(map(is_alive, started)))


def test_ctrl_c_stops_the_cell_and_keeps_the_sandbox(python):
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        box = mayfly.Sandbox()
        print(box.id)
        try:
            box.run_code("x = 1; open('started', 'w'); import time; time.sleep(9999)", wall_timeout=9999)
        except KeyboardInterrupt:
            print(box.run_code("x").text)
    """
    process = python(code, start_new_session=True)
    eventually(mayfly.Sandbox.connect(process.stdout.readline().strip()).list_files)
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.read() == "1\n"
