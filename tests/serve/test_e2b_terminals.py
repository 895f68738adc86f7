"""Terminals, and the other ways to name, feed and end a command."""

import base64
import re
import time

import e2b
import pytest
from serve.harness import eventually
from serve.streams import Screen, envelope, rpc, start


def test_a_terminal_through_the_client(sandbox):
    shown = bytearray()
    size = e2b.PtySize(rows=30, cols=100)
    is_async = not isinstance(sandbox, e2b.Sandbox)
    options = {"cwd": "/tmp", "envs": {"WORD": "kept"}} | ({"on_data": shown.extend} if is_async else {})
    terminal = sandbox.pty.create(size, **options)
    sandbox.pty.send_stdin(terminal.pid, b"echo $WORD:$TERM:$PWD:$(stty size):$(tty) >&2; exit 3\n")
    with pytest.raises(e2b.CommandExitException) as caught:
        terminal.wait(**({} if is_async else {"on_pty": shown.extend}))
    assert caught.value.exit_code == 3
    assert b"kept:xterm-256color:/tmp:30 100:/dev/pts/0\r\n" in shown
    assert not sandbox.pty.kill(terminal.pid)


def test_keys_signals_and_sizes_reach_the_program_in_front(server):
    screen = Screen.open(server.create())
    screen.type("sh -c 'echo $((6 * 7)); exec sleep 600'\n").expect("42\r\n")
    screen.type("\x03").expect(r"\$ ").type("echo status $?\n").expect("status 130")
    screen.type("""sh -c 'trap "stty size; exit" WINCH; echo $((6 * 8)); while :; do sleep 0.05; done'\n""")
    screen.expect("48\r\n").resize(50, 132).expect("50 132")
    screen.type("sh -c 'echo $((6 * 9)); exec cat'\n").expect("54\r\n").type("\x1a").expect(
        r"(?s)Stopped.*\$ "
    )
    screen.type("fg; exit\n").expect("exec cat'\r\n").type("twice\n").expect("twice\r\ntwice").type("\x04")
    assert screen.end()["exitCode"] == 0


def test_killing_a_terminal_ends_the_program_in_front(server):
    box = server.create()
    screen = Screen.open(box)
    screen.type("sh -c 'echo $((6 * 7)); exec sleep 600'\n").expect("42\r\n")
    assert rpc(box, "process.Process/SendSignal", process=screen.name, signal="SIGNAL_SIGKILL").status == 200
    assert screen.end()["status"] == "signal: killed"
    eventually(lambda: box.value("import os; os.system('pgrep -x sleep') != 0") == "True")


def test_a_terminal_lasts_through_a_restart_and_a_fork(serve):
    server = serve()
    box = server.create()
    Screen.open(box, tag="é shell").type("word=kept; echo $((6 * 7))\n").expect("42")
    assert server.stop() == 0
    server.start()
    copy = type(box)(server, box.control("fork", {}).json[0]["sandbox"])
    for number, each in enumerate((box, copy)):
        screen = Screen.attach(each, {"tag": "é shell"}).resize(10 + number, 40)
        screen.type("echo $word $(stty size); word=changed\n").expect(f"kept 1{number} 40")


def test_a_terminal_may_show_more_than_the_limit_on_output(serve):
    screen = Screen.open(serve("--max-output", 10000).create())
    screen.type("seq 20000; exit 0\n").expect("\r\n20000\r\n")
    assert re.findall(r"^\d+(?=\r)", screen.seen, re.M)[-19999:] == [str(n) for n in range(2, 20001)]
    assert screen.end()["exitCode"] == 0


def test_a_terminal_waits_for_a_slow_client(server):
    box = server.create()
    written = "import os; os.path.getsize('copy')"

    def flood():
        screen = Screen.open(box).type("yes | tee copy\n").expect("y\r\ny")
        sizes = [None]
        eventually(lambda: time.sleep(0.1) or sizes.append(box.value(written)) or sizes[-1] == sizes[-2])
        assert int(sizes[-1]) < 20 << 20
        return screen, sizes[-1]

    screen, size = flood()
    while box.value(written) == size:
        screen.take()
    screen.type("\x03").type("exit 0\n")
    assert screen.end()["exitCode"] == 0

    for by_pause in (False, True):
        screen, size = flood()
        if by_pause:
            assert (box.control("pause").status, box.control("connect").status) == (204, 201)
        else:
            screen.messages.close()
        eventually(lambda size=size: int(box.value(written)) > int(size) + (1 << 20))
        screen.act("SendSignal", signal="SIGNAL_SIGKILL")


def test_input_is_delivered_while_its_stream_is_open(server):
    sandbox = e2b.Sandbox.create()
    handle = sandbox.commands.run("cat > copy", background=True, stdin=True)

    def pieces():
        for piece in ("one", "x" * 3000000, "two"):
            yield piece
            eventually(lambda: sandbox.files.exists("copy") and sandbox.files.read("copy").endswith(piece))  # noqa: B023

    sandbox.commands.stream_input(handle.pid, pieces())
    assert sandbox.files.get_info("copy").size == 3000006


def test_a_stream_of_input_that_goes_wrong_says_so(server):
    box = server.create()
    opening = envelope({"start": {"process": Screen(box, start(box, "cat")).name}})
    path = "/process.Process/StreamInput"
    assert b"longer than the body" in box.call("POST", path, opening[:-1]).body
    assert box.call("POST", path, opening, {"X-Access-Token": "wrong"}).status == 401
    for sent, act, words in ((b"\0\x7f\0\0\0", box.info, b"at most 256 MiB"), (b"", box.kill, b"not found")):
        connection = server.send("POST", path, opening + sent, box.headers | {"Content-Length": str(1 << 40)})
        act()
        assert words in connection.getresponse().read()
        connection.close()


def test_what_does_not_fit_the_kind_of_command_is_refused(server):
    box = server.create()
    terminal, plain = Screen.open(box).name, Screen(box, start(box, "cat")).name
    keys = base64.b64encode(b"x").decode()
    for method, message, status, words in [
        ("SendInput", {"process": terminal, "input": {"stdin": keys}}, 400, "has a terminal"),
        ("CloseStdin", {"process": terminal}, 400, "Ctrl-D"),
        ("SendInput", {"process": plain, "input": {"pty": keys}}, 400, "no terminal"),
        ("SendInput", {"process": terminal, "input": {"pty": "?"}}, 400, "base64"),
        ("Update", {"process": plain, "pty": {"size": {"rows": 1}}}, 400, "no terminal"),
        ("Update", {"process": terminal, "pty": {"size": {"rows": 65536}}}, 400, "rows"),
        ("Update", {"process": {"pid": 999}, "pty": {}}, 404, "pid 999"),
        ("Update", {"process": {"tag": "none"}}, 404, "tag 'none'"),
        ("Update", {"process": {}}, 400, "pid"),
    ]:
        reply = rpc(box, f"process.Process/{method}", **message)
        assert (reply.status, words in reply.json["message"]) == (status, True), reply.body


def test_a_stream_of_input_finds_its_command_by_tag(server):
    box = server.create()
    screen = Screen(box, start(box, "cat", tag="mine"))
    messages = [
        {"start": {"process": {"tag": "mine"}}},
        {"keepalive": {}},
        {"data": {"input": {"stdin": "aGk="}}},
    ]
    assert b"error" not in box.call("POST", "/process.Process/StreamInput", envelope(*messages)).body
    screen.expect("hi")
    assert b"must come before" in box.call("POST", "/process.Process/StreamInput", envelope(messages[2])).body


@pytest.mark.parametrize(
    ("signal", "words"), [("TERM", "terminated"), ("SEGV", "segmentation fault"), ("IO", "I/O possible")]
)
def test_a_death_by_signal_is_worded_as_by_e2b(server, signal, words):
    box = server.create()
    end = Screen(box, start(box, "/bin/sh", "-c", f"kill -{signal} $$")).end()
    assert end == {"exitCode": -1, "exited": False, "status": f"signal: {words}", "error": f"signal: {words}"}


def test_a_command_is_told_that_its_sandbox_was_killed(sandbox):
    handle = sandbox.commands.run("sleep 600", background=True)
    sandbox.kill()
    with pytest.raises(e2b.TimeoutException, match="killed or reached its end of life"):
        handle.wait()


def test_a_line_for_the_shell_may_be_longer_than_an_argument(server):
    sandbox = e2b.Sandbox.create()
    for size in (65500, 700000):
        text = "é" * size + "'$1\n"
        assert sandbox.commands.run(f"cat <<'END'\n{text}END\necho $0 $#").stdout == f"{text}/bin/bash 0\n"


def test_a_command_may_be_as_long_as_on_linux(server):
    box = server.create()
    words = ["\x01" * 131071] * 15
    Screen(box, start(box, "/bin/sh", "-c", 'printf %s "$@" | wc -c', "sh", *words)).expect(
        f"{15 * 131071}\n"
    )
    for too_long, complaint in ([words[0] + "x"], "too long"), (words + words[:2], "at most 2097152 bytes"):
        assert complaint in next(start(box, "/bin/true", *too_long))["error"]["message"]
    assert "at most 233016 arguments" in next(start(box, "/bin/true", *[""] * 240000))["error"]["message"]
