"""Runs the tests of `mayfly run` and of the grader on other Pythons.

For each, it makes a MAYFLY_HOME in which an image with that Python has the name `python`. So the same tests
that hold the default image to its verdicts run unchanged.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .roots import Home, conda_prefix, debian_tar

VERSIONS = [f"3.{minor}" for minor in range(8, 15)]
PACKAGES = ["pytest", "sortedcontainers"]  # as in the default image
QUICK = ["tests/pythons/check_images.py", "tests/grade/test_unearned.py"]
WHOLE = ["tests/pythons/check_images.py", "tests/grade"]
# These are about the host's side alone.
WHOLE += [f"--ignore=tests/grade/test_{name}.py" for name in ("faults", "files", "row_settings", "summary")]
WHOLE += [f"tests/run/test_{name}.py" for name in ("cases", "cells", "like_python", "randomness", "rich")]
# These two bound recursion through C functions by a fixed count, on any machine.
SHALLOW = ("3.12", "3.13")
TOO_DEEP = [
    "--deselect=tests/run/test_cases.py::test_deep_recursion_on_the_first_thread",
    "--deselect=tests/run/test_cases.py::test_case[deep cached recursion",
]


def make_image(kept: Home, cache: Path, version: str) -> Path:
    """Return the manifest of the image that has this Python."""
    if version != "debian":
        return kept.add_conda(cache, conda_prefix(cache, version, PACKAGES))
    tar = debian_tar(cache, *(f"python3-{name}" for name in PACKAGES))
    return kept.make("import", "debian-python", str(tar))


def passes(build: Path, manifest: Path, arguments: list[str]) -> bool:
    """Run pytest with that image as the default one."""
    with tempfile.TemporaryDirectory(dir=manifest.parents[2]) as home:
        shutil.copytree(manifest.with_name("layers"), f"{home}/images/layers", copy_function=os.link)
        shutil.copy(manifest, f"{home}/images/python.image")
        environment = os.environ | {"MAYFLY_TEST_HOME": home}
        return subprocess.call([build / "venv/bin/pytest", *arguments], env=environment) == 0


def main() -> int:
    """Return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments replace pytest's.")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument(
        "--python", action="append", choices=[*VERSIONS, "debian"], help="by default, all seven"
    )
    parser.add_argument("--quick", action="store_true", help="run only a few tests")
    given, arguments = parser.parse_known_args()
    build = given.build.resolve()
    kept = Home(build, build / "pythons/home")
    failed = []
    for version in given.python or VERSIONS:
        print(f"Python: {version}", flush=True)
        tests = arguments or [
            "-q",
            *(QUICK if given.quick else WHOLE),
            *(TOO_DEEP if version in SHALLOW else []),
        ]
        if not passes(build, make_image(kept, given.cache, version), tests):
            failed.append(version)
    if failed:
        print("Tests failed on:", *failed)
    return bool(failed)


sys.exit(main())
