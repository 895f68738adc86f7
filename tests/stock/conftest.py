"""The stock images `dev` and `judge`, as `mayfly image install` builds them. `make test-stock` runs these."""

import functools
import os
import subprocess
import textwrap

import pytest

HOME = os.environ.get("MAYFLY_STOCK_HOME")
LIMITS = ["--memory=2048", "--disk=4096", "--max-processes=1024", "--timeout=900", "--wall-timeout=3000"]

collect_ignore_glob = [] if HOME else ["test_*.py"]


@pytest.fixture(scope="session")
def mayfly(command):
    """mayfly(word...) gives the stdout of a command that must succeed."""

    def run(*words):
        environment = os.environ | {"MAYFLY_HOME": HOME}
        done = subprocess.run([command, *words], env=environment, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def installed(mayfly):
    """installed(name) gives the name of a stock image, once it is up to date."""

    @functools.cache
    def install(name):
        mayfly("image", "install", name)
        return name

    return install


@pytest.fixture(scope="session")
def shell(mayfly):
    """shell(image, script, flag...) gives what a script for bash prints. Its first failure fails the test."""

    def run(image, script, *flags):
        bash = ["bash", "-euo", "pipefail", "-c", textwrap.dedent(script)]
        return mayfly("exec", f"--image={image}", *LIMITS, *flags, "--", *bash)

    return run


@pytest.fixture(scope="session")
def python(mayfly):
    """python(image, code) gives what the code prints."""
    return lambda image, code: mayfly("run", f"--image={image}", *LIMITS, "-c", textwrap.dedent(code))
