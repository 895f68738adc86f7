"""A quick part of CPython's suite, of which the guest may lose no case, and the rules of counting."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.comparison import compare
from conformance.sides import Outcome

MODULES = [
    "test_epoll",
    "test_fileio",
    "test_mmap",
    "test_pty",
    "test_shutil",
    "test_tempfile",
    "test_thread",
]


def test_a_quick_subset(command):
    if subprocess.run(
        "bwrap --unshare-net --unshare-pid --ro-bind / / --proc /proc true", shell=True
    ).returncode:
        pytest.skip("bubblewrap cannot make the namespaces for the host's side")
    build = Path(command).parent.parent
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "conformance",
            f"--build={build}",
            f"--cache={build}/test-cache",
            *MODULES,
        ],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    passed, _, _, counted, *_ = done.stdout.split()
    assert passed == counted, done.stdout
    assert int(counted) > 300


def test_only_what_passes_on_the_host_counts():
    host = Outcome({"a": "", "b": "", "c": "", "d": "", "e": "skipped: no", "f": "AssertionError"}, "", 1)
    guest = Outcome({"a": "", "b": "skipped: no", "c": "OSError", "e": "", "f": "", "g": ""}, "", 1)
    found = compare("module", host, guest)
    assert (found.counted, found.lost) == (4, {"b": "skipped: no", "c": "OSError", "d": "it was not run"})
    assert list(compare("module", host, Outcome({}, "it hung", 1)).lost) == ["a", "b", "c", "d"]
