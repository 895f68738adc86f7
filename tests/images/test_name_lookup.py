"""glibc's resolver, which asks the guest's name server otherwise than musl's does. No name leaves the VM."""

import os
import subprocess

import pytest


@pytest.fixture
def in_debian(command, debian_home):
    def run(*words):
        line = [command, "exec", "--image=debian", "--allow=allowed.test", "--", *words]
        environment = os.environ | {"MAYFLY_HOME": str(debian_home)}
        return subprocess.run(line, env=environment, input="", capture_output=True, text=True)

    return run


# These ask for both versions at once, for IPv4 if the machine has it, and in the old way.
@pytest.mark.parametrize("database", ["ahosts", "ahostsv4", "hosts"])
def test_an_allowed_name_is_found_and_another_is_not(in_debian, database):
    assert in_debian("getent", database, "allowed.test").stdout.startswith("198.1")
    denied = in_debian("getent", database, "other.test")
    assert (denied.stdout, denied.returncode) == ("", 2) and "denied other.test" in denied.stderr


def test_a_service_of_an_allowed_host_is_not_reported_as_denied(in_debian):
    ask = "/usr/lib/apt/apt-helper", "srv-lookup"
    assert "denied" not in in_debian(*ask, "_http._tcp.allowed.test").stderr
    assert "denied _http._tcp.other.test" in in_debian(*ask, "_http._tcp.other.test").stderr
