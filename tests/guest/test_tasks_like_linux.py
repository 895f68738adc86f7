"""The scenarios in task_programs/, linked with glibc, print the same in the guest as on this machine."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCES = sorted((Path(__file__).parent / "task_programs").glob("*.c"))
SCENARIOS = [
    (source.stem, name)
    for source in SOURCES
    for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    subprocess.run(["cc", "-c", "-D_GNU_SOURCE", *SOURCES], cwd=folder, check=True)
    for name, stack in (("scenarios", "noexecstack"), ("with_executable_stack", "execstack")):
        link = ["cc", "-static", "-s", "-z", stack, *folder.glob("*.o"), "-lm", "-o", name]
        subprocess.run(link, cwd=folder, check=True)
    return [folder / "scenarios", folder / "with_executable_stack"]


@pytest.mark.parametrize(("subject", "name"), SCENARIOS)
def test_scenario(command, programs, tmp_path, subject, name):
    if subject == "identity" and os.geteuid():
        pytest.skip("only root can change users on this machine")
    for program in programs:
        shutil.copy(program, tmp_path)
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 40}
    on_linux = subprocess.run(["env", "--default-signal", "./scenarios", name], cwd=tmp_path, **options)
    assert on_linux.returncode == 0 and on_linux.stdout, on_linux.stdout + on_linux.stderr

    user = ["--user", "root"] if subject == "identity" else []
    files = [f"--file={program}:/tmp/{program.name}" for program in programs]
    copy = f"cp ../{programs[0].name} ../{programs[1].name} ."
    script = f'mkdir work && cd work && {copy} && ./scenarios {name}; exit "$?"'
    in_guest = subprocess.run(
        [command, "exec", *user, *files, "--cwd=/tmp", "--", "sh", "-c", script], **options
    )
    assert in_guest.stdout.splitlines() == on_linux.stdout.splitlines()
    assert in_guest.returncode == 0, in_guest.stderr
