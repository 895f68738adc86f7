"""Run untrusted code in clean KVM virtual machines.

`run` runs one Python program, `exec` runs one command, `grade` and `grade_answers` judge code against its
tests, `check` judges the tests themselves, and a `Sandbox` keeps its state between calls.
`mayfly.aio` has the same for asyncio, and `mayfly.images` makes the images that they run in.
"""

from ._calls import exec as exec
from ._calls import grade, run
from ._errors import Error, SandboxGoneError
from ._problems import check, grade_answers
from ._results import CommandResult, ExceptionInfo, FileInfo, Result, SandboxInfo
from ._sandbox import Sandbox
from ._server import Server

# `exec` is left out, so that `from mayfly import *` does not hide the builtin.
__all__ = [
    "CommandResult",
    "Error",
    "ExceptionInfo",
    "FileInfo",
    "Result",
    "Sandbox",
    "SandboxGoneError",
    "SandboxInfo",
    "Server",
    "check",
    "grade",
    "grade_answers",
    "run",
]
