"""The flags of `mayfly image build -f`."""

import argparse
import math
import os
import sys
from pathlib import Path

from ..manifest import Manifest
from ..report import ImageError
from ..store import Store
from ..trial import StepLimits

# The flags that mean nothing without a Dockerfile, by where argparse puts their values.
LIMIT_FLAGS = {
    "allow": "--allow",
    "allow_private": "--allow-private",
    "memory_mib": "--memory",
    "disk_mib": "--disk",
    "max_processes": "--max-processes",
    "timeout_s": "--timeout",
}
OWN_FLAGS = {"build_arg": "--build-arg", "target": "--target", "no_cache": "--no-cache", **LIMIT_FLAGS}


def seconds(text: str) -> float:
    """Read a time limit."""
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the context and the flags to the parser of `build`."""
    usual = StepLimits()
    add = parser.add_argument_group("From a Dockerfile").add_argument
    context = add("context", metavar="CONTEXT", type=Path, help="what COPY reads (the Dockerfile's folder)")
    context.required = False  # with nargs="?", argparse would not find it after a flag
    add("-f", "--file", dest="dockerfile", metavar="DOCKERFILE", help="- is stdin (CONTEXT/Dockerfile)")
    add("--build-arg", metavar="NAME=VALUE", action="append", help="set an ARG; NAME alone passes yours on")
    add("--target", metavar="STAGE", help="the stage to build (the last)")
    add("--no-cache", action="store_true", default=None, help="run every step again")
    add("--allow", metavar="HOST[:PORT]", action="append", help="let RUN connect there (no network)")
    add("--allow-private", metavar="RANGE", action="append", help="let allowed names lead to these addresses")
    add("--memory", dest="memory_mib", metavar="MIB", type=int, help=f"for each RUN ({usual.memory_mib})")
    add("--disk", dest="disk_mib", metavar="MIB", type=int, help=f"for each RUN's files ({usual.disk_mib})")
    add("--max-processes", metavar="N", type=int, help=f"for each RUN ({usual.max_processes})")
    add("--timeout", dest="timeout_s", metavar="S", type=seconds, help=f"for each RUN ({usual.timeout_s})")


def is_wanted(given: argparse.Namespace) -> bool:
    """Return whether the command line asks for a Dockerfile's build."""
    if given.dockerfile is not None or given.context is not None:
        return True
    for name, flag in OWN_FLAGS.items():
        if getattr(given, name) is not None:
            raise ImageError(f"{flag} is for a Dockerfile: give one with -f")
    return False


def read_arguments(settings: list[str]) -> dict[str, str]:
    """Return the values of --build-arg."""
    arguments = {}
    for name, sign, value in (setting.partition("=") for setting in settings):
        if not name:
            raise ImageError("--build-arg must be NAME=VALUE or NAME")
        if sign or name in os.environ:
            arguments[name] = value if sign else os.environ[name]
    return arguments


def build(store: Store, given: argparse.Namespace, scratch: Path) -> Manifest:
    """Build what the command line asks for, and return the image, which is not saved yet."""
    # The parser is a large library that other builds need not load.
    from . import builder, syntax  # noqa: PLC0415

    if given.context is not None and not given.context.is_dir():
        raise ImageError(f"the context {given.context} is not a folder")
    is_stdin = given.dockerfile == "-"
    path = given.context / "Dockerfile" if given.dockerfile is None else Path(given.dockerfile)
    try:
        with sys.stdin.buffer if is_stdin else path.open("rb") as file:
            text = file.read(syntax.TEXT_BYTES_MAX + 1)
    except OSError as error:
        raise ImageError(f"cannot read the Dockerfile {path}: {error.strerror}") from None
    own_ignore_file = Path(f"{path}.dockerignore")
    limits = {name: value for name in LIMIT_FLAGS if (value := getattr(given, name)) is not None}
    request = builder.Request(
        text,
        context=given.context or (None if is_stdin else path.parent),
        ignore_file=own_ignore_file if own_ignore_file.is_file() else None,
        arguments=read_arguments(given.build_arg or []),
        target=given.target or "",
        use_cache=not given.no_cache,
        limits=StepLimits(**limits),
    )
    return builder.build(store, scratch, request)
