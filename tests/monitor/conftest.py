import subprocess
from pathlib import Path

import pytest
from monitor.driver import TEMPLATE, Monitor, make_template


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return make_template(tmp_path_factory.mktemp("monitor") / "template")


@pytest.fixture
def start(template):
    """start(mode, base, ...) gives a monitor, on the shared template by default, and closes it afterwards."""
    started = []

    def start_monitor(mode=TEMPLATE, base=template, **options):
        started.append(Monitor(mode, base, **options))
        return started[-1]

    yield start_monitor
    for monitor in started:
        monitor.close()


@pytest.fixture
def vm(start):
    return start()


@pytest.fixture
def small_folder(tmp_path):
    """A file system of 24 MiB, which a child holds in a mount namespace of its own."""
    folder = tmp_path / "small"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=24m none "$0" && echo && exec cat'
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, folder], stdin=-1, stdout=-1) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not allow user namespaces")
        yield Path(f"/proc/{holder.pid}/root{folder}")
