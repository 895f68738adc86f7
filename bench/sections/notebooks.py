"""Sandboxes of the stock image `dev`, whose cells IPython runs. The times include the HTTP client's."""

import time
from collections.abc import Iterator

from ..figure import Figure
from ..harness import START_BASELINE, Harness, settled_available_mib, time_processes
from ..server import Sandbox, Server, serving
from .calls import PYTHON_HELLO
from .images import STOCK_IMAGE, install_stock_image

LIVE_SANDBOXES = 200


def _start(server: Server) -> Sandbox:
    """Only IPython has `In`, which holds an empty entry and then the cell."""
    sandbox = server.create(STOCK_IMAGE)
    server.execute(sandbox, "kept = len(In); print(kept)", "2")
    return sandbox


def notebooks(harness: Harness) -> Iterator[Figure]:
    """A sandbox of `dev`: its creation and first IPython cell, and its memory."""
    install_stock_image(harness)
    created, count = [], harness.count(LIVE_SANDBOXES)
    with serving(harness) as server:
        server.kill(_start(server))  # builds the template
        for _ in range(harness.count(50)):
            time.sleep(0.01)  # as for the baseline: the last one's end is kept off this one
            start = time.perf_counter()
            sandbox = _start(server)
            created.append((time.perf_counter() - start) * 1000)
            server.kill(sandbox)
        [started] = time_processes([PYTHON_HELLO], harness.count(50))
        before_mib = settled_available_mib()
        live = [_start(server) for _ in range(count)]
        each_mib = (before_mib - settled_available_mib()) / count
        for sandbox in live:
            server.execute(sandbox, "print(kept)", "2")
    title = "Create a sandbox of `dev` and run an IPython cell"
    yield Figure("notebook-create", title, "ms", created, START_BASELINE, started, 3)
    title = f"All-in memory per live one, of {count}"
    yield Figure("notebook-memory", title, "MiB", [each_mib], target=10)
