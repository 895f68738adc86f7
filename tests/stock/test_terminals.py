"""Real programs on a terminal in `dev`, and its own tools for users."""

from serve.streams import Screen
from stock.test_ports import server  # noqa: F401


def test_tmux_runs_an_editor_and_passes_keys_on(server):  # noqa: F811
    box = server.create(envVars={"TERM": "xterm-256color"})
    screen = Screen.open(box).type("tmux\n").expect("0:bash")
    screen.type("sh -c 'echo $((6 * 7))!; exec sleep 600'\n").expect("42!")
    screen.type("\x03").expect(r"\$").type("nano note; echo $((6 * 8))!\n").expect("Write Out")
    screen.type("typed\x0f").expect("File Name|Write to File").type("\r").expect("Wrote").type("\x18").expect(
        "48!"
    )
    assert box.call("GET", "/files?path=note").body == b"typed\n"
    screen.type("exit\n").expect("exited").type("exit 0\n")
    assert screen.end()["exitCode"] == 0


def test_a_user_that_sudo_has_added_can_be_named(server):  # noqa: F811
    box = server.create()
    screen = Screen.open(box).type("sudo adduser --disabled-password --comment '' bob; echo $PATH $?\n")
    screen.expect(r"/home/user/.local/bin:\S* 0")
    assert box.call("POST", "/files?path=his&username=bob", b"").json[0]["path"] == "/home/bob/his"
    screen.type("sudo stat -c %U:%G /home/bob/his\n").expect("bob:bob")
