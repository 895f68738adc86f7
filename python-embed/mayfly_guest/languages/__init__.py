"""Serves the cells of a context whose language is not Python. messages.h describes their message."""

from __future__ import annotations

import importlib
import shutil
import signal

import _mayfly

# Each language's program, and the module here that drives it.
_DRIVERS = {"bash": ("bash", "bash"), "javascript": ("node", "node"), "typescript": ("node", "node")}


def end_cell(name: str = "", value: str = "") -> None:
    """Tell the host that the cell is done, and of its exception if it has a name."""
    if name:
        _mayfly.send(b"exception", name.encode(), value.encode(), f"{name}: {value}\n".encode())
    _mayfly.send(b"done")


def handle(message: list[bytes]) -> None:
    """Serve this cell and all later ones. A missing program is looked for again at each."""
    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, a child does not inherit it
    language = message[3].decode()
    program, driver = _DRIVERS[language]
    while not (path := shutil.which(program)):
        end_cell("LanguageMissing", f"the sandbox has no {program} on its PATH, so it cannot run {language}")
        message = _mayfly.receive()
    importlib.import_module(f"{__name__}.{driver}").serve(path, message)
