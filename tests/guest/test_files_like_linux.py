"""The programs in file_programs/ print the same in the guest as on this machine's own tmpfs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "file_programs"
SCENARIOS = [
    (program, name)
    for program in ("scenarios", "features", "privileges")
    for name in re.findall(r"^def (\w+)\(\):", (PROGRAMS / f"{program}.py").read_text(), re.MULTILINE)
]
ENTER = "import os, tempfile; os.chdir(tempfile.mkdtemp())\n"
NOBODY = 65534


def on_linux(code, as_root=False):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        identity = {}
        if os.getuid() == 0 and not as_root:
            os.chown(directory, NOBODY, NOBODY)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = ["/usr/bin/python3", "-I", "-c", code]
        environment = {"PATH": "/usr/bin:/bin"}
        done = subprocess.run(
            command, cwd=directory, env=environment, umask=0o022, capture_output=True, text=True, **identity
        )
        subprocess.run(["chmod", "-R", "u+rwX", directory], check=True)
    assert done.returncode == 0 and done.stdout and "Traceback" not in done.stdout, done.stdout + done.stderr
    return done.stdout


def has_user_attributes():
    with tempfile.TemporaryFile(dir="/dev/shm") as file:
        try:
            os.setxattr(file.fileno(), "user.a", b"")
        except OSError:
            return False
    return True


@pytest.mark.parametrize(("program", "name"), SCENARIOS)
def test_scenario(command, output, program, name):
    source, prelude = ((PROGRAMS / f"{stem}.py").read_text() for stem in (program, "prelude"))
    code = re.sub(r"^from prelude import .*", lambda _: prelude, source, flags=re.MULTILINE) + f"\n{name}()"
    if "attributes" in name and not has_user_attributes():
        pytest.skip("this machine's tmpfs has no user attributes")
    if program != "privileges":
        assert output(ENTER + code).splitlines() == on_linux(code).splitlines()
        return
    if os.getuid():
        pytest.skip("only root can change users on this machine")
    as_root = [command, "exec", "--user=root", "--", "python3", "-c", ENTER + code]
    in_guest = subprocess.check_output(as_root, stdin=subprocess.DEVNULL, text=True)
    assert in_guest.splitlines() == on_linux(code, as_root=True).splitlines()


@pytest.mark.parametrize("seed", range(4))
def test_random_calls(output, seed):
    code = f"import sys; sys.argv[1:] = ['{seed}', '6000']\n" + (PROGRAMS / "random_calls.py").read_text()
    assert output(ENTER + code).splitlines() == on_linux(code).splitlines()
