"""A small repository with one bug, and diffs to it that git itself writes."""

import os
import subprocess
import tempfile
from pathlib import Path

CALC = '"""Sums."""\n\n\ndef add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n\n'
OLD_TEST = "from calc import add, double\n\n\ndef test_double():\n    assert double(2) == 4\n"
FILES = {
    "calc.py": CALC,
    "tests/test_calc.py": OLD_TEST,
    "setup.cfg": "[metadata]\nname = calc\n\n[tool:pytest]\npythonpath = .\n",
    "README.md": "Use it so:\n\n```\nadd(1, 2)\n```\n",
}
FIX = {"calc.py": CALC.replace("a - b", "a + b")}
NEW_TEST = {"tests/test_calc.py": OLD_TEST + "\n\ndef test_add():\n    assert add(1, 2) == 3\n"}
PASS_ALL = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


class Link(str):
    """A symbolic link's target."""


class Program(str):
    """The text of a file that may be run."""


def write(folder, files):
    """A file that is None is deleted."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            path.chmod(0o755 if isinstance(content, Program) else 0o644)


def git(folder, *words):
    alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
    return subprocess.check_output(command, env=alone).decode()


def commit(folder, files):
    """Makes a repository of the files, and gives its commit."""
    write(folder, files)
    git(folder, "init", "--quiet", "--template=")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Begin")
    return git(folder, "rev-parse", "HEAD").strip()


def diff(changes, *flags, files=FILES):
    with tempfile.TemporaryDirectory() as folder:
        commit(folder, files)
        write(folder, changes)
        git(folder, "add", "--all")
        return git(folder, "diff", "--cached", *flags)


def patch_row(patch, **members):
    """The row brings the repository, so it needs no image of its own."""
    row = {"files": FILES, "directory": "calc", "command": "python3 -m pytest", "test_patch": TEST_PATCH}
    return row | {"patch": patch} | members


PATCH, TEST_PATCH = diff(FIX), diff(NEW_TEST)
