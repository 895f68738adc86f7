"""Servers for the tests, and E2B's clients pointed at them."""

import asyncio
import inspect
import os
import subprocess
import threading
from pathlib import Path

import pytest
from serve.harness import KEY, Server
from serve.team import Team

# Until a fixture names a server, the clients are pointed at a closed port here, and never at their vendors.
for variable in ("E2B_API_URL", "E2B_SANDBOX_URL", "SANDBOX_FUSION_ENDPOINT"):
    os.environ[variable] = "http://127.0.0.1:1"
for edition in ("CE", "EXTRA_CE"):
    os.environ.update(
        {f"JUDGE0_{edition}_ENDPOINT": "http://127.0.0.1:1", f"JUDGE0_{edition}_AUTH_HEADERS": "{}"}
    )
os.environ.update(E2B_DOMAIN="mayfly.invalid", E2B_API_KEY=KEY, E2B_DEBUG="false")


@pytest.fixture(scope="session")
def shared_server(command, tmp_path_factory):
    started = Server(command, tmp_path_factory.mktemp("server"))
    yield started
    started.close()


@pytest.fixture
def aim(monkeypatch):
    """aim(server) points E2B's clients at it."""

    def aim_at(server):
        monkeypatch.setenv("E2B_API_URL", server.url)
        monkeypatch.setenv("E2B_SANDBOX_URL", server.url)
        return server

    return aim_at


@pytest.fixture
def server(shared_server, aim):
    """A server with the default flags, and no sandboxes."""
    yield aim(shared_server)
    shared_server.kill_all()


@pytest.fixture
def serve(command, tmp_path, aim):
    """serve(*flags) starts a server for this test alone."""
    started = []

    def start(*flags, command=command, kind=Server, **options):
        started.append(kind(command, tmp_path / f"server{len(started)}", *flags, **options))
        return aim(started[-1])

    yield start
    for each in started:
        each.close()


@pytest.fixture
def serve_team(serve):
    """The same, with a keys file."""
    return lambda *flags, **options: serve(*flags, kind=Team, **options)


@pytest.fixture
def serve_with_mounts(serve):
    """Starts a server in its own mount namespace, after the shell commands `mounts`; their $0 is `folder`."""

    def start(mounts, folder):
        unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.getuid() else [])]
        wrapper = [*unshare, "sh", "-c", f'{mounts} && exec "$@"', folder]
        if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
            pytest.skip("no mount namespace can be made here")
        return serve(wrapper=wrapper)

    return start


@pytest.fixture(scope="session")
def data_image(command):
    if not (Path(command).parents[1] / "share/mayfly/images/data.image").exists():
        pytest.skip("the data image is not built: run `make data-image`")


class Awaited:
    """An object of E2B's async client, with each call run to its end: one test serves both clients."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _wrap(self, value):
        if isinstance(value, list):
            return [self._wrap(item) for item in value]
        is_async = inspect.isroutine(value) or "async" in type(value).__module__
        return Awaited(value, self._loop) if is_async else value

    def __getattr__(self, name):
        return self._wrap(getattr(self._target, name))

    def __call__(self, *arguments, **options):
        async def call():
            value = self._target(*arguments, **options)
            return await value if inspect.isawaitable(value) else value

        return self._wrap(asyncio.run_coroutine_threadsafe(call(), self._loop).result())


@pytest.fixture(scope="session", params=["sync", "async"])
def client(request):
    """The class Sandbox of e2b-code-interpreter, which extends e2b's; then AsyncSandbox."""
    import e2b_code_interpreter

    if request.param == "sync":
        yield e2b_code_interpreter.Sandbox
        return
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield Awaited(e2b_code_interpreter.AsyncSandbox, loop)
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def sandbox(server, client):
    return client.create("base")
