"""Tells the host which modules the image has."""

import os
import sys

from .replies import finish


def send_names() -> None:
    """Puts a newline before and after each name. The names of a few files that are no modules come too."""
    files = [name for folder in filter(os.path.isdir, sys.path) for name in os.listdir(folder)]
    names = {name.partition(".")[0] for name in (*files, *sys.builtin_module_names)}
    finish(b"text", os.fsencode("\n".join(["", *names, ""])))
