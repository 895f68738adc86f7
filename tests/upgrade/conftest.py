"""The builds of earlier commits, which `make test` makes from the history."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

LISTED = (Path(__file__).parent / "commits.txt").read_text()
COMMITS = re.findall(r"^[0-9a-f]+", LISTED, re.MULTILINE)
RELEASES = re.findall(r"^([0-9a-f]+) +release\b", LISTED, re.MULTILINE)


class Installation:
    """One prefix and one home, which hold the earlier build until `upgrade`."""

    def __init__(self, earlier, present, folder):
        self.present, self.folder = present, folder
        self.command = folder / "prefix/bin/mayfly"
        self.environment = {"MAYFLY_HOME": str(folder / "home")}
        self._install(earlier)

    def _install(self, build):
        for part in ("bin", "libexec", "share"):
            shutil.copytree(
                build / part, self.folder / "prefix" / part, ignore=shutil.ignore_patterns("data*")
            )

    def upgrade(self):
        shutil.rmtree(self.folder / "prefix")
        self._install(self.present)

    def mayfly(self, *arguments):
        done = subprocess.run(
            [self.command, *arguments],
            cwd=self.folder,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="session")
def present(command):
    """The present build's folder."""
    return Path(command).parents[1]


def built_tree(present, commit):
    tree = present / "earlier" / commit
    if not (tree / ".built").exists():
        pytest.skip(f"{commit} is not built: `make test` does that, in a clone with its history")
    return tree


@pytest.fixture(params=COMMITS)
def installation(request, present, tmp_path):
    yield Installation(built_tree(present, request.param) / "build", present, tmp_path)
    for part in ("prefix", "home"):
        shutil.rmtree(tmp_path / part, ignore_errors=True)


@pytest.fixture(params=RELEASES)
def release(request, present):
    """The source of a release, with its build in build/."""
    return built_tree(present, request.param)
