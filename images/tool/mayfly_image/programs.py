"""Looks for a program in an image's files, as a shell there would."""

import stat
from pathlib import PurePosixPath

from .manifest import Manifest
from .report import ImageError
from .view import View

DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def find_program(view: View, manifest: Manifest, name: str) -> str:
    """Return the path of a program on the image's PATH, or "" if there is none.

    Links are not resolved, so that a virtual environment stays one.
    """
    for folder in manifest.environment.get("PATH", DEFAULT_PATH).split(":"):
        path = str(PurePosixPath(manifest.workdir or "/", folder, name))
        try:
            file = view.lookup(path)
        except ImageError:  # a loop of links
            continue
        if file and stat.S_ISREG(file.status.mode) and file.status.mode & 0o111:
            return path
    return ""
