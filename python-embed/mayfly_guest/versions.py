"""What the runners and the grader both need, and is not the same in every Python from 3.8 to 3.14.

It imports nothing that Python has not loaded as it starts.
"""

import os
import sys
from os import unlink  # some harnesses take it out of os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any


def compile_as_is(source: "Any", filename: str, mode: str = "exec", flags: int = 0) -> "CodeType":
    """Use it for others' code, to which compile would apply this package's `from __future__` imports."""
    code: CodeType = compile(source, filename, mode, flags, dont_inherit=True)
    return code


def remember_command(code: "CodeType", source: str) -> None:
    """From Python 3.13 on, a traceback shows the lines of the code that follows -c."""
    if sys.version_info >= (3, 13):
        linecache: Any = sys.modules.get("linecache") or __import__("linecache")
        key = code if hasattr(linecache, "_interactive_cache") else code.co_filename
        linecache._register_code(key, source, code.co_filename)


def open_nameless_file(name: str) -> int:
    """Return the descriptor of an empty file. A Python that was built for an old glibc lacks memfd_create."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    path = f"/dev/shm/{name}-{os.urandom(8).hex()}"
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    unlink(path)
    return descriptor
