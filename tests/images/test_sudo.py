"""The small images' own sudo."""

import subprocess
from pathlib import Path

import pytest


def shell(command, line):
    done = subprocess.run(
        [command, "exec", "bash", "-c", f"exec 2>&1; {line}"], capture_output=True, text=True
    )
    return done.returncode, done.stdout.strip()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sudo -n id", "uid=0(root) gid=0(root) groups=0(root)"),
        ("echo kept | sudo -S tee /etc/new > /dev/null; stat -c %U /etc/new; cat /etc/new", "root\nkept"),
        ("sudo -u nobody id -Gn; sudo --user='#1000' -- id -un", "nogroup\nuser"),
        ("A=1 sudo B=2 sh -c 'echo $A:$B:$HOME:$USER:$SUDO_USER:$PWD'", ":2:/root:root:user:/home/user"),
        ("A=1 sudo -E sh -c 'echo $A:$HOME'; sudo -EH printenv HOME", "1:/home/user\n/root"),
        ("""sudo -i printf %s, '$PWD' 'a "b" `c`;' ''""", '/root,a "b" `c`;,,'),
        ("echo 'id -u' | sudo -s; sudo -v && sudo sudo python3 -c 'print(6 * 7)'", "0\n42"),
    ],
)
def test_it_runs_commands_as_another_user(command, line, expected):
    assert shell(command, line) == (0, expected)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("sudo sh -c 'exit 7'", 7, ""),
        ("sudo missing", 1, "sudo: missing: No such file"),
        ("sudo -u bob id", 1, "unknown user bob"),
        ("sudo -u '#4294967296' id", 1, "unknown user"),
        ("sudo -u nobody sudo id", 1, "only root and user"),
        ("sudo -l", 1, "The dev image has the full sudo"),
        ("sudo", 1, "usage: sudo"),
    ],
)
def test_it_says_why_it_fails(command, line, status, words):
    code, output = shell(command, line)
    assert code == status and words in output


def test_the_build_leaves_no_setuid_file_on_the_host(command):
    assert (Path(command).parents[1] / "guest/sdk/root/usr/bin/sudo").stat().st_mode & 0o7777 == 0o755
