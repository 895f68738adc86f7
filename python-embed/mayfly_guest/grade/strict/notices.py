"""Carries the solution's warnings and log records to a test that has the words for them.

They travel with the reply to the call that gave them. The test's own filters and handlers do the rest.
"""

from __future__ import annotations

import sys
import unittest
import warnings
from collections.abc import Callable
from typing import Any, Tuple

from ..replies import SOLUTION_FILE
from . import library
from .attributes import may_set

Notice = Tuple[Any, ...]

WARNING_WORDS = (b"warn", b"Warning")
LOGGING_WORDS = (b"caplog", b"Logs(", b"logging")

_SCALARS = (type(None), bool, int, float, str, bytes)
_EVERY_LOGGER = None  # stands for logging.disable among the names of loggers


def _logger(name: str | None) -> Any:
    """In Python 3.8, the name "root" would give another logger."""
    return library.import_module("logging").getLogger(None if name == "root" else name)


# ---- The solution's side ----

pending: list[Notice] = []
_own_levels: dict[str | None, int] = {}


def keep_warnings() -> None:
    """Leaves it to the test's filters which warnings are ignored."""
    raising = [each for each in warnings.filters if each[0] == "error"]
    warnings.resetwarnings()
    warnings.filters.extend(raising)  # type: ignore[attr-defined]
    warnings.simplefilter("always", append=True)

    def keep(message: Any, category: Any, filename: str, lineno: int, *_: Any) -> None:
        pending.append(("warning", message if isinstance(message, Warning) else category(message), lineno))

    warnings.showwarning = keep  # type: ignore[assignment]


def _fields_of(record: Any) -> tuple[Any, ...]:
    fields = {**vars(record), "exc_info": record.exc_info[1] if record.exc_info else None}
    parts = [record.msg, *record.args] if type(record.args) is tuple else [record]
    if not all(type(part) in _SCALARS for part in parts):
        try:
            fields.update(msg=record.getMessage(), args=())
        except Exception:  # logging does not let this reach its caller
            fields.update(msg=repr(record.msg), args=())
    return tuple(fields.items())


def keep_records() -> None:
    logger_class = library.import_module("logging").Logger
    call_handlers = logger_class.callHandlers

    def keep(logger: Any, record: Any) -> None:
        last = logger
        while last.propagate and last.parent:
            last = last.parent
        pending.append(("record", logger.name, last.name, _fields_of(record)))
        call_handlers(logger, record)

    logger_class.callHandlers = keep


def set_level(name: str | None, level: int | None) -> None:
    """With no level, puts back the one that the solution had."""
    logging = library.import_module("logging")
    logger = _logger(name)
    own = _own_levels.setdefault(name, logger.manager.disable if name is _EVERY_LOGGER else logger.level)
    if level is None:
        del _own_levels[name]
    (logging.disable if name is _EVERY_LOGGER else logger.setLevel)(own if level is None else level)


# ---- The test's side ----

_shown: dict[Any, Any] = {}  # the warnings module keeps in this what it has shown once


def _by_name(method: Callable[..., Any]) -> Callable[..., Any]:
    """Lets assertLogs take a handle of one of the solution's loggers."""
    return lambda case, logger=None, *rest, **named: method(
        case, logger.name if type(logger).__module__ == "solution" else logger, *rest, **named
    )


class Levels:
    """Finds the levels that the test has set, since the solution's loggers must obey them."""

    def __init__(self) -> None:
        self._logging = library.import_module("logging")
        self._sent: dict[str | None, int] = {}
        for name in {"assertLogs", "assertNoLogs"} & vars(unittest.TestCase).keys():
            setattr(unittest.TestCase, name, _by_name(getattr(unittest.TestCase, name)))

    def changes(self) -> list[tuple[str | None, int | None]]:
        root = self._logging.root
        now = {
            name: each.level for name, each in root.manager.loggerDict.items() if getattr(each, "level", 0)
        }
        if root.level != self._logging.WARNING:
            now[root.name] = root.level
        if root.manager.disable:
            now[_EVERY_LOGGER] = root.manager.disable
        sent, self._sent = self._sent, now
        return [(name, now.get(name)) for name in {**now, **sent} if now.get(name) != sent.get(name)]


def warn(warning: Warning, line: int) -> None:
    """Raises the warning if the test has made it an error."""
    if not issubclass(type(warning), Warning):
        raise TypeError("under --strict, the solution's warning is not a Warning")
    warnings.warn_explicit(warning, type(warning), SOLUTION_FILE, int.__int__(line), "solution", _shown)


def _handlers_of_pytest() -> list[Any]:
    """A recent pytest adds these to each logger that does not propagate, but cannot know the solution's."""
    if not hasattr(getattr(sys.modules.get("_pytest.logging"), "catching_logs", None), "attached_loggers"):
        return []
    return [each for each in _logger(None).handlers if type(each).__module__ == "_pytest.logging"]


def log(name: str, last_name: str, fields: Any) -> None:
    """`last_name` names the logger at which the record stopped propagating in the solution's VM."""
    logging = sys.modules["logging"]
    record = logging.makeLogRecord(
        {
            key: value
            for key, value in fields
            if may_set(logging.LogRecord, key, value) and not callable(value)
        }
    )
    error = record.exc_info
    record.exc_info = (type(error), error, None) if issubclass(type(error), BaseException) else None
    logger, last = _logger(name), _logger(last_name)
    kept = last.propagate, last.handlers
    last.propagate, last.handlers = False, last.handlers or _handlers_of_pytest()
    try:
        if logger.hasHandlers():  # or else the solution's VM has printed it already
            logger.handle(record)
    finally:
        last.propagate, last.handlers = kept
