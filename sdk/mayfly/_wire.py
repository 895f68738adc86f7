"""Reads the shapes of the server's sandbox routes, which are E2B's, into this package's results."""

import base64
import io
import json
import struct
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from ._calls import exception_of
from ._errors import Error, SandboxGoneError
from ._http import encode
from ._results import CommandResult, FileInfo, Result, SandboxInfo, Status

NAME_KEY = "mayfly.name"  # in a sandbox's metadata

_MIME_TYPES = {
    "text": "text/plain",
    "html": "text/html",
    "markdown": "text/markdown",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "pdf": "application/pdf",
    "latex": "text/latex",
    "json": "application/json",
    "javascript": "application/javascript",
    "data": "application/vnd.mayfly.data+json",
    "chart": "application/vnd.mayfly.chart+json",
}
_FRAME_HEADER = struct.Struct(">BI")  # flags, size
_LIMIT_STATUSES: dict[str, Status] = {"deadline_exceeded": "timeout", "resource_exhausted": "output_limit"}


def _by_mime_type(event: dict[str, Any]) -> dict[str, Any]:
    known = {mime: event[name] for name, mime in _MIME_TYPES.items() if name in event}
    return {**known, **event.get("extra", {})}


def read_cell(body: bytes) -> Result:
    events: dict[str, list[dict[str, Any]]] = {}
    for line in body.splitlines():
        event = json.loads(line)
        events.setdefault(event["type"], []).append(event)
    if "end_of_execution" not in events:
        raise Error("the server's reply ended before the cell did")
    end = events["end_of_execution"][0]
    error = exception_of(events["error"][0]) if "error" in events else None
    if end["status"] in ("internal_error", "cancelled", "overloaded") or "number_of_executions" not in events:
        lost = error and error.name == "SandboxStopped" and end["status"] != "cancelled"
        raise (SandboxGoneError if lost else Error)(
            error.value if error else "the server failed to run the cell"
        )

    stdout, stderr = (
        "".join(event["text"] for event in events.get(name, [])) for name in ("stdout", "stderr")
    )
    results = events.get("result", [])
    return Result(
        status=end["status"],
        exit_code=int(end["status"] != "ok"),
        stdout=stdout,
        stderr=stderr,
        error=error,
        results=[_by_mime_type(event) for event in results],
        cpu_ms=end["cpu_ms"],
        wall_ms=end["wall_ms"],
        memory_kib=end["memory_kib"],
        stdout_bytes=stdout.encode(),
        stderr_bytes=stderr.encode(),
        text=next((event.get("text") for event in results if event["is_main_result"]), None),
        execution_count=events["number_of_executions"][0]["execution_count"],
    )


def frame(message: dict[str, Any]) -> bytes:
    content = encode(message)
    return _FRAME_HEADER.pack(0, len(content)) + content


def read_message(read: Callable[[int], bytes]) -> dict[str, Any]:
    """The next message of a stream."""
    message: dict[str, Any] = json.loads(read(_FRAME_HEADER.unpack(read(_FRAME_HEADER.size))[1]))
    return message


def stream_error(error: dict[str, str]) -> Exception:
    kinds = {"unavailable": SandboxGoneError, "invalid_argument": ValueError, "not_found": ValueError}
    return kinds.get(error["code"], Error)(error["message"])


def _messages(body: bytes) -> Iterator[dict[str, Any]]:
    stream = io.BytesIO(body)
    while stream.tell() < len(body):
        yield read_message(stream.read)


def read_command(body: bytes) -> CommandResult:
    output = {"stdout": bytearray(), "stderr": bytearray()}
    status: Status | None = None
    exit_code, started = -1, False
    for message in _messages(body):
        event = message.get("event", {})
        started |= "start" in event
        for stream, data in event.get("data", {}).items():
            output[stream] += base64.b64decode(data)
        if "end" in event:
            exit_code = event["end"]["exitCode"]
            status = "error" if exit_code else "ok"
        if "error" in message:
            code = message["error"]["code"]
            if not started or code not in _LIMIT_STATUSES:
                raise stream_error(message["error"])
            status = _LIMIT_STATUSES[code]
        status = message.get("metadata", {}).get("mayfly-status", [status])[0]
    if status is None:
        raise Error("the server's reply ended before the command did")
    stdout, stderr = (content.decode(errors="replace") for content in output.values())
    return CommandResult(status=status, exit_code=exit_code, stdout=stdout, stderr=stderr)


def read_file_info(entry: dict[str, Any]) -> FileInfo:
    kind = entry["type"].removeprefix("FILE_TYPE_").lower()
    return FileInfo(name=entry["name"], path=entry["path"], type=kind, size=entry["size"])


def _read_time(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def read_sandbox_info(detail: dict[str, Any]) -> SandboxInfo:
    metadata = dict(detail["metadata"])
    name = metadata.pop(NAME_KEY, None)
    return SandboxInfo(
        id=detail["sandboxID"],
        name=name if detail["mayflyHasIdempotencyKey"] else None,  # a fork has only the metadata
        paused=detail["state"] == "paused",
        metadata=metadata,
        created=_read_time(detail["startedAt"]),
        image=detail["templateID"],
        memory_mib=detail["memoryMB"],
        ends=None if detail["state"] == "paused" else _read_time(detail["endAt"]),
        owner=detail.get("mayflyOwner", "default"),
    )
