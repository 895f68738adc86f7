"""Fixtures that all the end-to-end tests share."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from workers import once, own_name

BUILD = Path(__file__).resolve().parent.parent / os.environ.get("MAYFLY_TEST_BUILD", "build")

# No test touches the state of the person who runs it. tests/pythons gives a home of its own.
os.environ["MAYFLY_HOME"] = os.environ.get("MAYFLY_TEST_HOME", str(BUILD / own_name("test-home")))

# A shell's `&` and nohup ignore these, and programs would inherit that. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def command():
    """The path of the built `mayfly`."""
    return str(BUILD / "bin" / "mayfly")


@pytest.fixture(scope="session")
def run(command):
    """run(code, *flags, stdin=b"") gives the result of `mayfly run --json`."""

    def run_code(code, *flags, stdin=b""):
        arguments = [command, "run", "--json", *map(str, flags), "-c", code]
        done = subprocess.run(arguments, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run_code


@pytest.fixture(scope="session")
def output(run):
    """output(code, *flags) gives the stdout of code that must succeed."""

    def output_of(code, *flags, **options):
        result = run(code, *flags, **options)
        assert result["status"] == "ok", result
        return result["stdout"]

    return output_of


@pytest.fixture(scope="session")
def datasets():
    """The folder of public data sets."""
    if not os.environ.get("MAYFLY_DATASETS"):
        pytest.skip("MAYFLY_DATASETS is not set")
    return Path(os.environ["MAYFLY_DATASETS"])


@pytest.fixture(scope="session")
def kept_folder():
    """Where the build cache keeps what tests download or make once."""
    root = Path(__file__).resolve().parents[1]
    find = [sys.executable, "-Bc", "from images.builder.cache import *; print(cache_folder())"]
    return Path(subprocess.check_output(find, cwd=root, text=True).strip(), "tests")


@pytest.fixture(scope="session")
def judge_home(command, kept_folder, pytestconfig):
    """A MAYFLY_HOME that holds the stock image `judge`, kept between runs. Tests must not change it."""
    home = os.environ.get("MAYFLY_JUDGE_HOME") or str(kept_folder / "judge-home")
    install, environment = [command, "image", "install", "judge"], os.environ | {"MAYFLY_HOME": home}
    once(pytestconfig, "judge", lambda: subprocess.run(install, env=environment, check=True))
    return home


@pytest.fixture
def with_judge(judge_home, monkeypatch):
    """The commands that the test starts find the image `judge`."""
    monkeypatch.setenv("MAYFLY_HOME", judge_home)
