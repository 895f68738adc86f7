"""Makes, lists and removes this machine's images, as `mayfly image` does.

Each function returns when its work is done, and raises `mayfly.Error` with the cause if that failed. Progress
goes to `on_progress`, a line at a time.
"""

from __future__ import annotations

import builtins
import collections
import dataclasses
import json
import os
import subprocess
from collections.abc import Callable, Iterable, Mapping

from . import _places
from ._errors import Error

__all__ = ["ImageInfo", "build", "import_archive", "install", "prune", "pull", "remove"]

_Path = str | os.PathLike[str]
_Progress = Callable[[str], object] | None
_ERROR_LINES = 40


@dataclasses.dataclass(frozen=True)
class ImageInfo:
    """`own_bytes` are those of the layers that no other image has."""

    name: str
    origin: str
    size_bytes: int
    own_bytes: int
    layers: builtins.list[str]
    has_runner: bool
    preload: builtins.list[str]
    is_damaged: bool


def _run(verb: str, flags: Mapping[str, object], operands: Iterable[_Path], on_progress: _Progress) -> None:
    """A flag that is None is left out, and one that is a list is repeated."""
    words = [_places.command(), "image", verb]
    for flag, given in flags.items():
        for value in given if isinstance(given, builtins.list | tuple) else [given]:
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    if paths := [os.fspath(operand) for operand in operands]:
        words += ["--", *paths]
    last_lines: collections.deque[str] = collections.deque(maxlen=_ERROR_LINES)
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                last_lines.append(line)
                if on_progress:
                    on_progress(line.removesuffix("\n"))
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise Error("".join(last_lines).strip() or f"mayfly image ended with status {process.returncode}")


def list() -> builtins.list[ImageInfo]:
    """The images that `image=` can name on this machine."""
    lines: builtins.list[str] = []
    _run("list", {"--json": True}, [], lines.append)
    names = [field.name for field in dataclasses.fields(ImageInfo)]
    rows = (json.loads(line) for line in lines if line.startswith("{"))
    return [ImageInfo(**{name: row[name] for name in names}) for row in rows]


def install(name: str, *, on_progress: _Progress = None) -> None:
    """Builds a stock image: `data`, `dev` or `judge`."""
    _run("install", {}, [name], on_progress)


def import_archive(
    name: str, path: _Path, *, select: str | None = None, on_progress: _Progress = None
) -> None:
    """Adds an image from a `docker save` archive, an OCI archive or layout, or a tar of a file system."""
    _run("import", {"--select": select}, [name, path], on_progress)


def pull(reference: str, *, name: str | None = None, on_progress: _Progress = None) -> None:
    """Adds an image from a registry. It is called by its reference, unless `name` is given."""
    _run("pull", {"--name": name}, [reference], on_progress)


def build(
    name: str,
    context: _Path | None = None,
    *,
    dockerfile: _Path | None = None,
    build_args: Mapping[str, str] | None = None,
    target: str | None = None,
    no_cache: bool = False,
    allow: builtins.list[str] | None = None,
    allow_private: builtins.list[str] | None = None,
    memory_mib: int | None = None,
    disk_mib: int | None = None,
    max_processes: int | None = None,
    timeout: float | None = None,
    base: str | None = None,
    pip: builtins.list[str] | None = None,
    requirements: builtins.list[_Path] | None = None,
    add: Mapping[_Path, str] | None = None,
    preload: builtins.list[str] | None = None,
    ca: builtins.list[_Path] | None = None,
    on_progress: _Progress = None,
) -> None:
    """Builds an image from a Dockerfile and its context, or on the image `base`.

    The arguments mean what the flags of `mayfly image build` do. `add` maps the host's paths to the guest's.
    """
    flags = {
        "--file": dockerfile,
        "--build-arg": [f"{key}={value}" for key, value in (build_args or {}).items()],
        "--target": target,
        "--no-cache": no_cache,
        "--allow": allow,
        "--allow-private": allow_private,
        "--memory": memory_mib,
        "--disk": disk_mib,
        "--max-processes": max_processes,
        "--timeout": timeout,
        "--from": base,
        "--pip": pip,
        "-r": requirements,
        "--add": [f"{host}:{guest}" for host, guest in (add or {}).items()],
        "--preload": preload,
        "--ca": ca,
    }
    _run("build", flags, [name] if context is None else [name, context], on_progress)


def remove(name: str) -> None:
    """Removes an image. A paused sandbox of it keeps the layers that it needs."""
    _run("rm", {}, [name], None)


def prune(*, on_progress: _Progress = None) -> None:
    """Frees the layers and the cached build steps that nothing uses."""
    _run("prune", {}, [], on_progress)
