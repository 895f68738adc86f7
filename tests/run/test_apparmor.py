"""What a user is told where AppArmor refuses --namespaces.

Bubblewrap stands in for such a system: it runs the command as an ordinary user, shows it a made-up copy of
AppArmor's setting, and has a seccomp filter fail one system call as AppArmor does.
"""

import errno
import os
import struct
import subprocess
from pathlib import Path

import pytest

SETTING = "kernel.apparmor_restrict_unprivileged_userns"
MOUNT, UNSHARE = 165, 272
AS_A_USER = ["bwrap", "--unshare-user", "--uid", "1000", "--gid", "1000", "--dev-bind", "/", "/"]


def run_refused(folder: Path, call: int, error: int, setting: str | None, *command: str) -> tuple[int, str]:
    if subprocess.run([*AS_A_USER, "unshare", "--user", "true"], capture_output=True).returncode:
        pytest.skip("this system does not allow user namespaces")
    load_number, jump_if_equal, give, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    program = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, call),
        (give, 0, 0, fail | error),
        (give, 0, 0, allow),
    ]
    (folder / "filter").write_bytes(b"".join(struct.pack("<HBBI", *step) for step in program))
    (folder / "kernel").mkdir(exist_ok=True)
    if setting is not None:
        (folder / SETTING.replace(".", "/")).write_text(setting + "\n")
    with open(folder / "filter") as rules:
        options = ["--bind", str(folder / "kernel"), "/proc/sys/kernel", "--seccomp", str(rules.fileno())]
        done = subprocess.run(
            [*AS_A_USER, *options, *command], pass_fds=[rules.fileno()], capture_output=True, text=True
        )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "call, error, setting, is_blamed",
    [
        (MOUNT, errno.EACCES, "1", True),
        (UNSHARE, errno.EACCES, "1", True),
        (UNSHARE, errno.EPERM, "1", True),
        (UNSHARE, errno.ENOSPC, "1", False),
        (UNSHARE, errno.EPERM, "0", False),
        (UNSHARE, errno.EPERM, None, False),
    ],
)
def test_the_error_names_the_setting_only_when_it_is_the_likely_cause(
    command: str, tmp_path: Path, call: int, error: int, setting: str | None, is_blamed: bool
) -> None:
    status, text = run_refused(tmp_path, call, error, setting, command, "run", "--namespaces", "-c", "pass")
    assert status != 0 and f"for --namespaces: {os.strerror(error)}" in text
    assert (f"{SETTING}=0" in text) == is_blamed


def test_doctor_notes_it_and_finds_the_machine_healthy(command: str, tmp_path: Path) -> None:
    status, text = run_refused(tmp_path, MOUNT, errno.EACCES, "1", command, "doctor")
    (line,) = (line for line in text.splitlines() if SETTING in line)
    assert (status, line.split()[:2]) == (0, ["note", "namespaces"])
