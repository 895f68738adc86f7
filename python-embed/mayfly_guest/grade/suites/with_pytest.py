"""Runs tests with pytest. Importing this module configures pytest and starts the session that a job uses."""

from __future__ import annotations

import fnmatch
import importlib
import inspect
import os
from collections.abc import Generator, Hashable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.config import get_config

from .blame import is_a_skip
from .members import TEST_PATH, Members
from .script import complete
from .tally import PASSED, Tally

# These plugins serve a person at a terminal, or a later run.
_UNUSED_PLUGINS = """
    cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan stepwise threadexception
    unraisableexception
"""
_OPTIONS = [
    "--capture=no",
    "--quiet",
    "--quiet",
    "--no-header",
    "-c",
    os.devnull,
    "--rootdir",
    os.path.dirname(TEST_PATH),
]
_OPTIONS += [f"-pno:{name}" for name in _UNUSED_PLUGINS.split()]


class _Module(pytest.Module):
    """A module that has already run."""

    module_object: ModuleType

    def _getobj(self) -> ModuleType:
        return self.module_object


def _key_of(item: Any, name: str) -> Hashable:
    return getattr(item, "cls", None) or (
        None if item.getparent(_Module) else item.nodeid.partition("::")[0]
    ), name


class _Recorder:
    """The plugin that fills in the tally."""

    tally: Tally

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            self.tally.expect(_key_of(item, item.name))
            # pytest's own account of a failure would cost more than all the tests.
            item.repr_failure = item._repr_failure_py = lambda *_, **__: ""

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            error = call.excinfo.value
            self.tally.fail(None, error.__cause__ or error, node.nodeid)

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        """pytest leaves a coroutine to plugins. It comes here if none has taken it."""
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        complete(
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames})
        )
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo
        report = (yield).get_result()
        raised = (
            raised or call.excinfo
        )  # pytest replaces unittest's SkipTest, and fills in what a case raised
        error = raised.value if raised else None
        key, name = _key_of(item, item.name), item.nodeid.partition("::")[2]
        if isinstance(error, pytest.FixtureLookupError):
            error = LookupError(error.msg or f"fixture {error.argname!r} not found")
        if report.failed:
            self.tally.fail(key, error or AssertionError(str(report.longrepr)), name)
        elif hasattr(report, "wasxfail") and (not is_a_skip(error) or item.get_closest_marker("xfail")):
            self.tally.skip(key, None, name)
        elif report.skipped:
            self.tally.skip(key, error, name)
        elif call.when == "call":
            self.tally.record(key, PASSED)


def _configuration() -> pytest.Config:
    os.environ.pop("PYTEST_ADDOPTS", None)  # An image's, such as -k or -x, would choose which tests count.
    arguments = [*_OPTIONS, "--noconftest"]
    manager = get_config(arguments).pluginmanager
    manager.register(_recorder)
    config: pytest.Config = manager.hook.pytest_cmdline_parse(pluginmanager=manager, args=arguments)
    return config


def _silence_terminal() -> None:
    """Leaves of the terminal's plugin only its writer, with which pytest words a failed assertion."""
    reporter: Any = _config.pluginmanager.unregister(name="terminalreporter")
    _config.pluginmanager.register(type("Terminal", (), {"_tw": reporter._tw}), "terminalreporter")


_recorder = _Recorder()
_config = _configuration()
session = pytest.Session.from_config(_config)
_config._do_configure()
_config.hook.pytest_sessionstart(session=session)
_silence_terminal()
_real_main = pytest.main


def _located(path: str) -> dict[str, Any]:
    """Before version 7, pytest has a class of its own for paths."""
    if hasattr(pytest, "version_tuple"):
        return {"path": Path(path)}
    return {"fspath": importlib.import_module("py").path.local(path)}


def _items_of(node: Any) -> Iterator[Any]:
    for child in node.collect():
        yield from [child] if isinstance(child, pytest.Item) else _items_of(child)


def run(tally: Tally, module: ModuleType) -> None:
    """Runs the module's tests that have not run yet."""
    _recorder.tally, tally.in_framework = tally, True
    try:
        node = _Module.from_parent(session, **_located(str(module.__file__)))
        node.module_object = module
        _config.pluginmanager.consider_module(module)
        session.items = items = [
            item
            for item in _items_of(node)
            if not any(tally.has_run(_key_of(item, name)) for name in (item.name, item.originalname))
        ]
        _config.hook.pytest_collection_modifyitems(session=session, config=_config, items=items)
        for item, following in zip(items, [*items[1:], None]):
            if tally.goes_on():
                _config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    finally:
        tally.in_framework = False


def _files_asked_for(arguments: list[str], given_files: tuple[str, ...]) -> list[str]:
    """Returns those of the problem's files that pytest would collect for a command line."""
    paths = [os.path.abspath(each.partition("::")[0]) for each in arguments if not each.startswith("-")]
    paths = [path for path in paths if path == TEST_PATH or os.path.exists(path)] or [os.getcwd()]
    return [
        file
        for file in given_files
        if file in paths
        or (
            file.startswith(tuple(f"{path}/" for path in paths))
            and any(
                fnmatch.fnmatch(os.path.basename(file), pattern) for pattern in ("test_*.py", "*_test.py")
            )
        )
    ]


def _run_files(tally: Tally, files: list[str], has_conftest: bool) -> None:
    options = ["--exitfirst"] * tally.fail_fast + ["--noconftest"] * (not has_conftest)
    tally.in_framework = True
    try:
        status = _real_main([*_OPTIONS, *options, "--tb=line", *files], [_recorder])
    finally:
        tally.in_framework = False
    if status != pytest.ExitCode.OK and not tally.failure:
        tally.fail(None, RuntimeError(f"pytest ended with the status {int(status)}"))


def watch(tally: Tally, members: Members) -> None:
    """Has pytest.main run the test's own tests in the warm session, and the problem's files in a new one."""
    given_files = members.plan.files

    def main(args: Any = None, plugins: Any = None) -> Any:
        if tally.in_framework:
            return _real_main(args, plugins)
        tally.expects_tests = True
        for plugin in plugins or ():
            if not isinstance(plugin, str):
                _config.pluginmanager.register(plugin)
        run(tally, members.view())
        arguments = [os.fspath(args)] if isinstance(args, os.PathLike) else list(map(str, args or ()))
        if tally.goes_on() and (files := _files_asked_for(arguments, given_files)):
            _run_files(tally, files, any(file.endswith("/conftest.py") for file in given_files))
        return pytest.ExitCode.TESTS_FAILED if tally.failure else pytest.ExitCode.OK

    pytest.main = main
    if os.path.join(os.path.dirname(TEST_PATH), "conftest.py") in given_files:
        _config.pluginmanager.register(importlib.import_module("conftest"), "the problem's conftest")
