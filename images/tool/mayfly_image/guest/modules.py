"""Compiles the files that files.json, beside it, lists, if they lie on the module path."""

import compileall
import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    folders = tuple(f"{os.path.realpath(folder)}/" for folder in sys.path)
    for path in json.loads(Path(__file__).with_name("files.json").read_bytes()):
        if path.startswith(folders):
            compileall.compile_file(path, quiet=2, force=True)
