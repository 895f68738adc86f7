"""The scenarios in ipc_programs/ print the same in the guest as with the same Python on this machine."""

import re
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "ipc_programs"
HELPERS = {"bound", "tcp_pair"}
SCENARIOS = [
    (program, name)
    for program in ("pipes", "terminals", "sockets")
    for name in re.findall(r"^def (\w+)\(\):", (PROGRAMS / f"{program}.py").read_text(), re.MULTILINE)
    if name not in HELPERS
]


@pytest.mark.parametrize(("program", "name"), SCENARIOS)
def test_scenario(command, output, tmp_path, program, name):
    source = (PROGRAMS / f"{program}.py").read_text()
    prelude = (PROGRAMS / "prelude.py").read_text()
    code = re.sub(r"^from prelude import .*", lambda _: prelude, source, flags=re.MULTILINE) + f"\n{name}()"
    python = Path(command).parents[1] / "guest/sdk/bin/python3"
    on_linux = subprocess.run(
        ["env", "--default-signal", python, "-c", code],
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=40,
    )
    assert on_linux.returncode == 0 and on_linux.stdout, on_linux.stdout + on_linux.stderr
    assert output(code).splitlines() == on_linux.stdout.splitlines()
