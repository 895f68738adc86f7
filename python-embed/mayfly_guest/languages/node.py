"""Hands the process, and with it the message channel, to node.js beside this file."""

from __future__ import annotations

import json
import os

from ..versions import open_nameless_file

# Code that follows -e has a `require` and an `import` that start from the working folder.
_START = "require(process.argv[1])((name, options) => import(name, options), Number(process.argv[2]))"


def serve(node: str, message: list[bytes]) -> None:
    """The first cell has been read already, so it goes by a file."""
    with open(open_nameless_file("cell"), "w+", encoding="ascii") as file:
        json.dump([field.decode(errors="replace") for field in message], file)
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        script = os.path.join(os.path.dirname(__file__), "node.js")
        os.execv(node, [node, "--expose-internals", "-e", _START, script, str(file.fileno())])
