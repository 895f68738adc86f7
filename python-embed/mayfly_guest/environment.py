"""Sets a job's variables in an interpreter that has already started."""

from __future__ import annotations

import os
import time

# Python or the C library reads these once, at the start. Output is unbuffered in any case.
_STARTUP_PREFIXES = ("PYTHON", "LC_", "LD_")
_HARMLESS = ("PYTHONUNBUFFERED",)


def update(values: dict[str, str | None]) -> None:
    """Set each variable, or remove it if its value is None."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in values:
        time.tzset()


def apply(settings: bytes) -> bool:
    """Set each NUL-terminated NAME=VALUE, and return whether only a new interpreter would heed them all."""
    last = dict(setting.partition("=")[::2] for setting in os.fsdecode(settings).split("\0"))
    values: dict[str, str | None] = {
        name: value for name, value in last.items() if name and os.environ.get(name) != value
    }
    update(values)
    return any(name.startswith(_STARTUP_PREFIXES) and name not in _HARMLESS for name in values)
