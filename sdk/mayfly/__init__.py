"""Run untrusted Python in clean KVM virtual machines.

`run` runs one program, `grade` judges samples against their tests, and a `Sandbox` keeps its state between
calls. `mayfly.aio` has the same three for asyncio.
"""

from ._calls import grade, run
from ._errors import Error, SandboxGoneError
from ._results import CommandResult, ExceptionInfo, FileInfo, Result, SandboxInfo
from ._sandbox import Sandbox
from ._server import Server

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
    "grade",
    "run",
]
