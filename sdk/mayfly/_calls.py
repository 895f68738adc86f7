"""The calls that keep no state: running one program or command, and grading rows."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from ._errors import Error
from ._http import encode, given
from ._results import ExceptionInfo, Result
from ._server import Server, endpoint, resolve

_BATCH_ROWS = 4096
_BATCH_BYTES = 32 << 20


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else bytes(memoryview(content))


def as_list(name: str, words: Sequence[str] | None) -> list[str] | None:
    if isinstance(words, str):
        raise TypeError(f"`{name}` is a list of strings, not one string")
    return None if words is None else list(words)


def _base64(content: str | bytes) -> str:
    return base64.b64encode(as_bytes(content)).decode()


def _exact(reply: Mapping[str, str], stream: str) -> bytes:
    encoded = reply.get(f"{stream}_base64")
    return base64.b64decode(encoded) if encoded else reply[stream].encode()


def run(
    code: str,
    *,
    language: str | None = None,
    compiler_flags: Sequence[str] | None = None,
    compile_timeout: float | None = None,
    stdin: str | bytes = b"",
    args: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    files: Mapping[str, str | bytes] | None = None,
    fetch_files: Sequence[str] | None = None,
    image: str | None = None,
    timeout: float | None = None,
    wall_timeout: float | None = None,
    memory_mib: int | None = None,
    disk_mib: int | None = None,
    max_processes: int | None = None,
    max_output: int | None = None,
    seed: int | None = None,
    allow: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    server: Server | str | None = None,
) -> Result:
    """Runs a program in a clean VM, as `python3` would. Whatever the program does, there is a result.

    `files` maps paths in the guest to their contents; those named in `fetch_files` come back in the result.
    `timeout` is in seconds of CPU time. `allow` narrows the server's allowlist. `metadata` goes into its
    audit log.

    Code in another `language` is compiled first. If it does not compile, the result's `error` is named
    "CompileError", and its `stderr` has the compiler's message.
    """
    body = given(
        code=code,
        language=language,
        compiler_flags=as_list("compiler_flags", compiler_flags),
        compile_timeout=compile_timeout,
        args=as_list("args", args),
        env=env,
        image=image,
        timeout=timeout,
        wall_timeout=wall_timeout,
        memory_mib=memory_mib,
        disk_mib=disk_mib,
        max_processes=max_processes,
        max_output=max_output,
        seed=seed,
        metadata=metadata,
    )
    return _request_job(server, "/v1/run", body, stdin, files, fetch_files, allow)


def exec(
    command: Sequence[str] | None = None,
    *,
    user: str | int | None = None,
    cwd: str | None = None,
    stdin: str | bytes = b"",
    env: Mapping[str, str] | None = None,
    files: Mapping[str, str | bytes] | None = None,
    fetch_files: Sequence[str] | None = None,
    image: str | None = None,
    timeout: float | None = None,
    wall_timeout: float | None = None,
    memory_mib: int | None = None,
    disk_mib: int | None = None,
    max_processes: int | None = None,
    max_output: int | None = None,
    seed: int | None = None,
    allow: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    server: Server | str | None = None,
) -> Result:
    """Runs a program of the image in a clean VM. `command` lists it and its arguments; no shell reads them.

    With no `command`, it runs a Docker image's ENTRYPOINT and CMD. A program that cannot be started gives the
    status "error", with the cause in `detail`. The arguments after `cwd` are those of `run`.
    """
    body = given(
        command=as_list("command", command),
        user=None if user is None else str(user),
        cwd=cwd,
        env=env,
        image=image,
        timeout=timeout,
        wall_timeout=wall_timeout,
        memory_mib=memory_mib,
        disk_mib=disk_mib,
        max_processes=max_processes,
        max_output=max_output,
        seed=seed,
        metadata=metadata,
    )
    return _request_job(server, "/v1/exec", body, stdin, files, fetch_files, allow)


def _request_job(
    server: Server | str | None,
    route: str,
    fields: Mapping[str, Any],
    stdin: str | bytes,
    files: Mapping[str, str | bytes] | None,
    fetch_files: Sequence[str] | None,
    allow: Sequence[str] | None,
) -> Result:
    body = given(
        **fields,
        stdin_base64=_base64(stdin),
        files=files and {path: _base64(content) for path, content in files.items()},
        fetch_files=as_list("fetch_files", fetch_files),
        allow=as_list("allow", allow),
        base64_only=True,
    )
    reply = endpoint(resolve(server), for_sandboxes=False).request("POST", route, body).checked().json()
    if reply["status"] == "internal_error":
        raise Error(reply.get("detail", "the server failed to run the program"))
    stdout, stderr = _exact(reply, "stdout"), _exact(reply, "stderr")
    return Result(
        status=reply["status"],
        exit_code=reply["exit_code"],
        stdout=stdout.decode(errors="replace"),
        stderr=stderr.decode(errors="replace"),
        error=reply["error"] and exception_of(reply["error"]),
        results=reply["results"],
        cpu_ms=reply["cpu_ms"],
        wall_ms=reply["wall_ms"],
        memory_kib=reply["memory_kib"],
        detail=reply.get("detail", ""),
        files={path: base64.b64decode(content) for path, content in reply.get("files", {}).items()},
        stdout_bytes=stdout,
        stderr_bytes=stderr,
    )


def exception_of(members: Mapping[str, str]) -> ExceptionInfo:
    return ExceptionInfo(name=members["name"], value=members["value"], traceback=members["traceback"])


def batches(rows: Iterable[bytes], rows_max: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for row in rows:
        if batch and (len(batch) >= rows_max or size + len(row) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += len(row)
    if batch:
        yield batch


def grade(
    rows: Iterable[Mapping[str, Any]],
    *,
    language: str | None = None,
    strict: bool = False,
    extract: bool = False,
    reward: Literal["fraction", "binary"] = "fraction",
    fail_fast: bool = False,
    loose: bool = False,
    keep_test_changes: bool = False,
    sample_timeout: float | None = None,
    tolerance: float | None = None,
    code_field: str | None = None,
    image: str | None = None,
    timeout: float | None = None,
    wall_timeout: float | None = None,
    memory_mib: int | None = None,
    disk_mib: int | None = None,
    max_processes: int | None = None,
    max_output: int | None = None,
    seed: int | None = None,
    allow: Sequence[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    server: Server | str | None = None,
) -> list[dict[str, Any]]:
    """Judges rows that each hold code and its tests, on all cores, and returns their result rows in order.

    Rows, options and results are those of `mayfly grade`. A row that could not be judged has the verdict
    "invalid" or "grader_error", and None for a reward.
    """
    if isinstance(rows, Mapping | str | bytes):
        raise TypeError("`rows` is a list of rows")
    options = given(
        language=language,
        strict=strict,
        extract=extract,
        reward=reward,
        fail_fast=fail_fast,
        loose=loose,
        keep_test_changes=keep_test_changes,
        sample_timeout=sample_timeout,
        tolerance=tolerance,
        code_field=code_field,
        image=image,
        timeout=timeout,
        wall_timeout=wall_timeout,
        memory_mib=memory_mib,
        disk_mib=disk_mib,
        max_processes=max_processes,
        max_output=max_output,
        seed=seed,
        allow=allow,
        metadata=metadata,
        server=server,
    )
    return request_rows("/v1/grade", "samples", rows, options)


def has_line(result: Mapping[str, Any]) -> bool:
    """Whether its `line` is the grader's, and not a sample's own member. A finding has no verdict."""
    return "verdict" not in result or result["verdict"] == "invalid"


def request_grader(route: str, members: bytes, first_index: int, options: Mapping[str, Any]) -> list[Any]:
    """`members` is the JSON text of what is to be graded, and `options` are keywords of `grade`."""
    settings = given(
        **{**options, "allow": as_list("allow", options.get("allow")), "first_index": first_index}
    )
    chosen = resolve(settings.pop("server", None))
    body = b"".join([encode(settings).removesuffix(b"}"), b",", members, b"}"])
    reply = endpoint(chosen, for_sandboxes=False).request("POST", route, body)
    results: list[Any] = reply.checked().json()["results"]
    return results


def request_rows(route: str, key: str, rows: Iterable[Any], options: Mapping[str, Any]) -> list[Any]:
    """Sends any number of rows, in as many requests as it takes."""
    results = []
    first_index = 0
    for batch in batches(map(encode, rows), _BATCH_ROWS):
        members = b"%s:[%s]" % (encode(key), b",".join(batch))
        for result in request_grader(route, members, first_index, options):
            if has_line(result):
                result["line"] += first_index
            results.append(result)
        first_index += len(batch)
    return results
