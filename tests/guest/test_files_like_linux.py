"""The programs in file_programs/ print the same in the guest as on this machine's own tmpfs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "file_programs"
SCENARIOS = re.findall(r"^def (\w+)\(\):", (PROGRAMS / "scenarios.py").read_text(), re.MULTILINE)
NOBODY = 65534


def on_linux(code):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        identity = {}
        if os.getuid() == 0:
            os.chown(directory, NOBODY, NOBODY)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = ["/usr/bin/python3", "-I", "-c", code]
        environment = {"PATH": "/usr/bin:/bin"}
        done = subprocess.run(
            command, cwd=directory, env=environment, umask=0o022, capture_output=True, text=True, **identity
        )
        subprocess.run(["chmod", "-R", "u+rwX", directory], check=True)
    assert done.returncode == 0 and done.stdout, done.stderr
    return done.stdout


def compare(output, program, *arguments):
    code = f"import sys; sys.argv[1:] = {list(arguments)}\n" + (PROGRAMS / program).read_text()
    in_guest = output("import os, tempfile; os.chdir(tempfile.mkdtemp())\n" + code)
    assert in_guest.splitlines() == on_linux(code).splitlines()


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(output, name):
    compare(output, "scenarios.py", name)


@pytest.mark.parametrize("seed", range(4))
def test_random_calls(output, seed):
    compare(output, "random_calls.py", str(seed), "6000")
