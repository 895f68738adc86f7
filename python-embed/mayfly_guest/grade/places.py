"""Tells a library's files from the problem's and the solution's. Each image keeps its libraries elsewhere."""

import os
import sys

HOME = "/home/user"

_FOLDERS = [*filter(os.path.isabs, sys.path), os.path.dirname(os.path.dirname(__file__))]
_OWN = {folder.rstrip("/") + "/" for folder in _FOLDERS if not folder.startswith("/usr/")}

# The starts of libraries' paths. PYTHONPATH may also name the folder of the problem's files.
LIBRARIES = ("/usr/", *sorted(folder for folder in _OWN if not f"{HOME}/".startswith(folder)))
