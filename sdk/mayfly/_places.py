"""Finds the `mayfly` command and the user's data."""

import os
import shutil
from pathlib import Path

from ._errors import Error


def command() -> str:
    """The command under MAYFLY_PREFIX; else the one installed or built with this package; else on PATH."""
    if chosen := os.environ.get("MAYFLY_PREFIX"):
        return os.path.join(chosen, "bin", "mayfly")
    for folder in Path(__file__).absolute().parents[:6]:
        prefix = folder / "build" if folder.joinpath("sdk", "mayfly") == Path(__file__).parent else folder
        if os.path.isdir(prefix / "libexec" / "mayfly") and os.access(prefix / "bin" / "mayfly", os.X_OK):
            return str(prefix / "bin" / "mayfly")
    if found := shutil.which("mayfly"):
        return found
    raise Error(
        "cannot find the mayfly command: put it on PATH, set MAYFLY_PREFIX to where it is installed, "
        "or set MAYFLY_URL to a server"
    )


def data_directory() -> Path:
    """The folder of the user's images and state, chosen as the `mayfly` command chooses it."""
    if home := os.environ.get("MAYFLY_HOME"):
        return Path(home).absolute()
    base = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local" / "share") / "mayfly"
