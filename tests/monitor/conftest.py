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
