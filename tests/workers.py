"""Lets pytest-xdist's workers run side by side, and gives a test that is marked `alone` the whole machine."""

import contextlib
import fcntl
import os
from pathlib import Path

import pytest


def own_name(name):
    """A name that differs between workers."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    return f"{name}-{worker}" if worker else name


@contextlib.contextmanager
def locked(path, mode=fcntl.LOCK_EX):
    with open(path, "a") as file:
        fcntl.flock(file, mode)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # A child that the test forked may still have the file open.


def shared_folder(config):
    """A folder that lasts for one run, in which all its workers meet. None if there are no workers."""
    return Path(config.option.basetemp).parent if hasattr(config, "workerinput") else None


def once(config, name, work):
    """Do the work, unless another worker of this run has. Return when it is done."""
    if not (folder := shared_folder(config)):
        work()
        return
    with locked(folder / f"{name}.lock"):
        if not (folder / f"{name}.done").exists():
            work()
            (folder / f"{name}.done").touch()


@pytest.hookimpl(wrapper=True, tryfirst=True)  # Outside pytest-timeout's, so that waiting is not counted.
def pytest_runtest_protocol(item):
    with contextlib.ExitStack() as held:
        if folder := shared_folder(item.config):
            mode = fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH
            # Whoever waits for the machine holds the queue, so that no later test gets ahead of it.
            with locked(folder / "queue.lock"):
                held.enter_context(locked(folder / "machine.lock", mode))
        return (yield)
