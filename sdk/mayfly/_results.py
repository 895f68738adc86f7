"""What calls return."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Status = Literal["ok", "error", "timeout", "memory_limit", "output_limit", "crashed"]


@dataclass(frozen=True, kw_only=True)
class ExceptionInfo:
    """An exception that the guest's code did not catch."""

    name: str
    value: str
    traceback: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a program or a cell ended."""

    status: Status
    exit_code: int
    stdout: str
    stderr: str
    error: ExceptionInfo | None
    results: list[dict[str, Any]]
    """Rich output, such as figures: each is keyed by MIME type, with binary data in base64."""
    cpu_ms: float
    wall_ms: float
    memory_kib: int
    detail: str = ""
    """What more Mayfly knows of the cause of the status."""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    text: str | None = None
    """In a sandbox: the value of the cell's last expression, as a notebook shows it. A string has quotes."""
    execution_count: int | None = None
    """In a sandbox: the cell's number."""


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    """How a shell command ended. `exit_code` is -1 if it was killed."""

    status: Status
    exit_code: int
    stdout: str
    stderr: str


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    name: str
    path: str
    type: Literal["file", "directory", "symlink"]
    size: int


@dataclass(frozen=True, kw_only=True)
class SandboxInfo:
    id: str
    name: str | None
    paused: bool
    metadata: dict[str, str]
    created: datetime
    image: str = ""
    """The image, template or snapshot that it was asked for by. "base" is the server's default image."""
    memory_mib: int = 0
    ends: datetime | None = None
    """When one that is running will be killed or paused, unless its timeout is renewed."""
    owner: str = "default"
    """The name of the key that it belongs to."""
