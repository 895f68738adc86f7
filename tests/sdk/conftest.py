"""Each test file has a home and local servers of its own, apart from those of the person who runs it."""

import importlib.util
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import mayfly
import pytest

PACKAGE_FOLDER = str(Path(mayfly.__file__).parent.parent)

collect_ignore = [] if importlib.util.find_spec("ray") else ["extras"]


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("home")
    cache = Path(os.environ["MAYFLY_HOME"], "cache")
    cache.mkdir(parents=True, exist_ok=True)
    (folder / "cache").symlink_to(cache)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name in ("MAYFLY_URL", "MAYFLY_API_KEY") or name.startswith(
                ("LANGSMITH_", "LANGCHAIN_", "RAY_")
            ):
                patch.delenv(name)
        patch.setenv("LANGSMITH_TRACING", "false")
        patch.setenv("MAYFLY_HOME", str(folder))
        patch.setenv("MAYFLY_PREFIX", str(Path(command).parent.parent))
        patch.setenv("PYTHONPATH", PACKAGE_FOLDER)
        yield folder
        mayfly.Server().close()


@pytest.fixture
def python():
    """python(code) starts another Python with `mayfly` imported, and pipes to and from it."""
    started = []

    def start(code, **options):
        program = "import os, sys, mayfly\n" + textwrap.dedent(code)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-u", "-c", program], **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def remote(command, tmp_path):
    """The URL of a server that was started by hand, with the key "secret"."""
    flags = [
        "--listen",
        "127.0.0.1:0",
        "--api-key",
        "secret",
        "--state",
        tmp_path / "remote",
        "--exit-with-stdin",
    ]
    with subprocess.Popen(
        [command, "serve", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        yield json.loads(server.stdout.readline())["url"]


@pytest.fixture
def audited(tmp_path):
    """A local server, and a function that reads its audit log."""
    log = tmp_path / "audit.jsonl"
    server = mayfly.Server(flags=["--audit-log", log])
    yield server, lambda: [json.loads(line) for line in log.read_text().splitlines()]
    server.close()
